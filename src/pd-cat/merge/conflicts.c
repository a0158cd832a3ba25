#include "conflicts.h"

#include "base/diag.h"
#include "format/header/clock_data.h"

/* Two recordings of one fork or exec stamp it this close together. */
#define SAME_MOMENT_NS NSEC_PER_MSEC

/* Thousands of inputs may show one process at once, so each is compared with only so many. */
#define MAX_RIVALS 16

/* Each comparison returns why the two cannot be merged, or NULL. The caller frees it. */
static char *compare_strings(const struct capture *a, const struct capture *b, enum feature_id id,
			     const char *what)
{
	const char *ours = header_string(&a->reader.header, id);
	const char *theirs = header_string(&b->reader.header, id);

	if (!ours || !theirs || !strcmp(ours, theirs))
		return NULL;
	return xasprintf("%s (%s and %s)", what, ours, theirs);
}

static char *compare_kernels(const struct capture *a, const struct capture *b)
{
	const struct path_id *ours = path_ids_find(&a->build_ids, KERNEL_PATH);
	const struct path_id *theirs = path_ids_find(&b->build_ids, KERNEL_PATH);
	char *why;

	if (a->reader.header.swap != b->reader.header.swap)
		return xstrdup("their kernels differ in byte order");
	if ((why = compare_strings(a, b, FEATURE_ARCH, "their kernels differ")) ||
	    (why = compare_strings(a, b, FEATURE_OSRELEASE, "their kernels differ")))
		return why;
	if (ours && theirs && !build_id_equal(&ours->entry.id, &theirs->entry.id))
		return xstrdup("their kernels have different build ids");
	if (a->kernel_text && b->kernel_text && a->kernel_text != b->kernel_text)
		return xstrdup(
			"their kernels lie at different addresses, so they are from different boots");
	return NULL;
}

static char *compare_clocks(const struct capture *a, const struct capture *b)
{
	const struct header *ours = &a->reader.header, *theirs = &b->reader.header;
	struct clock_data our_data, their_data;

	if (a->first_time && b->first_time && ours->events[0]->clock != theirs->events[0]->clock)
		return xstrdup("their clocks differ; record both with the same -k");
	if (clock_data_decode(ours, &our_data) && clock_data_decode(theirs, &their_data) &&
	    distance(our_data.epoch, their_data.epoch) > CLOCK_SLACK_NS)
		return xstrdup("their clocks started at different times, as in different boots");
	return compare_strings(a, b, FEATURE_HOSTNAME,
			       "their clocks are those of different machines");
}

must_check static struct error *refuse(const struct capture *a, const struct capture *b, char *why)
{
	struct error *err = why ? error_new(ERROR_INPUT, "cannot merge %s and %s: %s",
					    capture_name(a), capture_name(b), why) :
				  NULL;

	free(why);
	return err;
}

struct sighting {
	const struct capture *capture;
	struct pid_history *life;
};

/* Was `other` forked or exec'd while `watcher` was being recorded and saw no such thing? */
static bool missed_a_birth(const struct pid_history *watcher, const struct pid_history *other)
{
	for (size_t i = 0, seen = 0; i < other->nr_births; i++) {
		u64 time = other->births[i];

		while (seen < watcher->nr_births && watcher->births[seen] + SAME_MOMENT_NS < time)
			seen++;
		if (time > watcher->first && time < watcher->last &&
		    (seen == watcher->nr_births || watcher->births[seen] > time + SAME_MOMENT_NS))
			return true;
	}
	return false;
}

/* The same program at another address, or another at the same, and no exec to explain it. */
static bool programs_clash(const struct pid_history *a, const struct pid_history *b)
{
	return a->program && b->program && a->nr_births == b->nr_births && a->nr_births <= 1 &&
	       !strcmp(a->program, b->program) != (a->program_start == b->program_start);
}

/* The two lives overlap in time, and `b` starts no earlier. */
static char *compare_lives(const struct sighting *a, const struct sighting *b)
{
	const pid_t pid = a->life->pid;
	u64 start = b->life->first, end = MIN(a->life->last, b->life->last);
	struct moment middle = { start + (end - start) / 2, UINT64_MAX };
	const char *ours = history_comm(&a->capture->history, HOST_MACHINE, pid, middle);
	const char *theirs = history_comm(&b->capture->history, HOST_MACHINE, pid, middle);

	if (ours && theirs && strcmp(ours, theirs) != 0)
		return xasprintf(
			"their pids clash: %d is %s in one and %s in the other, at the same time",
			pid, ours, theirs);
	if (missed_a_birth(a->life, b->life) || missed_a_birth(b->life, a->life) ||
	    programs_clash(a->life, b->life))
		return xasprintf(
			"their pids clash: %d is another process in each, at the same time", pid);
	return NULL;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct pid_history *a = ((const struct sighting *)left)->life;
	const struct pid_history *b = ((const struct sighting *)right)->life;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->first, b->first);
}

must_check static struct error *check_pair(const struct sighting *a, const struct sighting *b)
{
	if (b->life->first > a->life->last)
		return NULL;
	return refuse(a->capture, b->capture, compare_lives(a, b));
}

/* Against those of its pid that began just before it, and the earlier one that lasts longest. */
must_check static struct error *check_sighting(const struct sighting *first,
					       const struct sighting *longest,
					       const struct sighting *b)
{
	const struct sighting *recent = b - MIN(b - first, MAX_RIVALS);
	struct error *err = longest < recent ? check_pair(longest, b) : NULL;

	for (const struct sighting *a = recent; !err && a < b; a++)
		err = check_pair(a, b);
	return err;
}

must_check static struct error *reconcile_pids(struct capture *captures, size_t nr_captures)
{
	auto_free struct sighting *all = NULL;
	struct error *err;
	size_t count = 0;

	for (size_t i = 0; i < nr_captures; i++)
		for (struct pid_history *life = captures[i].history.pids; life;
		     life = life->hh.next)
			if (life->pid > 0)
				ARRAY_APPEND(all, count, ((struct sighting){ &captures[i], life }));
	if (!count)
		return NULL;
	qsort(all, count, sizeof(*all), compare_sightings);

	for (const struct sighting *first = all, *longest = all, *b = all + 1; b < all + count;
	     b++) {
		if (b->life->pid != first->life->pid) {
			first = longest = b;
			continue;
		}
		first->life->in_other_inputs = b->life->in_other_inputs = true;
		if ((err = check_sighting(first, longest, b)))
			return err;
		if (b->life->last > longest->life->last)
			longest = b;
	}
	return NULL;
}

/* A bit for each thing that the comparisons can learn from it. */
static u32 testimony(const struct capture *capture)
{
	struct buffer *const *features = capture->reader.header.features;

	return 1 | !!features[FEATURE_ARCH] << 1 | !!features[FEATURE_OSRELEASE] << 2 |
	       !!features[FEATURE_HOSTNAME] << 3 | !!features[FEATURE_CLOCK_DATA] << 4 |
	       !!path_ids_find(&capture->build_ids, KERNEL_PATH) << 5 |
	       !!capture->kernel_text << 6 | !!capture->first_time << 7;
}

struct error *reconcile(struct capture *captures, size_t count)
{
	/* Each is compared only with those that were the first to tell something. */
	const struct capture *witnesses[32];
	size_t nr_witnesses = 0;
	struct error *err;
	u32 told = 0;

	for (const struct capture *a = captures; a < captures + count; a++) {
		/* perf takes one AUX trace, and one run of perf stat, from a capture. */
		if (a->has_type[RECORD_AUXTRACE_INFO] || a->has_type[RECORD_STAT])
			return error_new(
				ERROR_INPUT, "cannot merge %s: it holds %s", capture_name(a),
				a->has_type[RECORD_STAT] ? "the counts of perf stat" : "AUX data");
		if (a->has_type[RECORD_SAMPLE] && !a->last_sample)
			diag_unresolved(capture_name(a),
					"its samples have no times, so they are not in order "
					"with the others");
		for (size_t i = 0; i < nr_witnesses; i++)
			if ((err = refuse(witnesses[i], a, compare_kernels(witnesses[i], a))) ||
			    (err = refuse(witnesses[i], a, compare_clocks(witnesses[i], a))))
				return err;
		if (testimony(a) & ~told)
			witnesses[nr_witnesses++] = a;
		told |= testimony(a);
	}
	return reconcile_pids(captures, count);
}
