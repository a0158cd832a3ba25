/* Checks that captures can share one timeline, one kernel and one set of pids. */
#include "merge.h"

#include "base/diag.h"
#include "format/header/clock_data.h"

/* Two recordings of the same fork or exec differ in time by at most this much. */
#define SAME_MOMENT_NS NSEC_PER_MSEC

/* Thousands of inputs may have one pid, so each is compared with at most this many others. */
#define MAX_COMPARISONS 16

/* The compare_ functions return why two captures conflict, or NULL. The caller frees the text. */
static char *compare_strings(const struct input_capture *a, const struct input_capture *b,
			     enum feature_id id, const char *what)
{
	const char *ours = header_string(&a->reader->header, id);
	const char *theirs = header_string(&b->reader->header, id);

	if (!ours || !theirs || !strcmp(ours, theirs))
		return NULL;
	return xasprintf("%s (%s and %s)", what, ours, theirs);
}

static char *compare_kernels(const struct input_capture *a, const struct input_capture *b)
{
	const struct path_id *ours = path_ids_find(&a->build_ids, KERNEL_PATH);
	const struct path_id *theirs = path_ids_find(&b->build_ids, KERNEL_PATH);
	char *why;

	if (a->reader->header.swap != b->reader->header.swap)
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

static char *compare_clocks(const struct input_capture *a, const struct input_capture *b)
{
	const struct header *ours = &a->reader->header, *theirs = &b->reader->header;
	struct clock_data our_data, their_data;

	if (a->first_time && b->first_time && ours->events[0]->clock != theirs->events[0]->clock)
		return xstrdup("their clocks differ; record both with the same -k");
	if (clock_data_decode(ours, &our_data) && clock_data_decode(theirs, &their_data) &&
	    distance(our_data.epoch, their_data.epoch) > CLOCK_SLACK_NS)
		return xstrdup("their clocks started at different times, as in different boots");
	return compare_strings(a, b, FEATURE_HOSTNAME, "they were recorded on different machines");
}

must_check static struct error *refuse(const struct input_capture *a, const struct input_capture *b,
				       char *why)
{
	struct error *err = why ? error_new(ERROR_INPUT,
					    "cannot merge %s and %s: %s; only captures from one "
					    "boot and one clock can be merged, but pd-profile "
					    "adds up any captures",
					    capture_name(a), capture_name(b), why) :
				  NULL;

	free(why);
	return err;
}

struct pid_use {
	struct input_capture *capture;
	struct pid_history *process;
};

/* Returns true if `other` has a fork or exec that `watcher` should have recorded but did not. */
static bool missed_fork_or_exec(const struct pid_history *watcher, const struct pid_history *other)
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

/* Returns true if one program has two addresses, or two have one, with no exec to explain it. */
static bool programs_clash(const struct pid_history *a, const struct pid_history *b)
{
	return a->program && b->program && a->nr_births == b->nr_births && a->nr_births <= 1 &&
	       !strcmp(a->program, b->program) != (a->program_start == b->program_start);
}

/* Compares two uses of a pid that overlap in time. `b` must not start before `a`. */
static char *compare_processes(const struct pid_use *a, const struct pid_use *b)
{
	const pid_t pid = a->process->pid;
	u64 start = b->process->first, end = MIN(a->process->last, b->process->last);
	struct moment middle = { start + (end - start) / 2, UINT64_MAX };
	const char *ours = history_comm(&a->capture->history, pid, middle);
	const char *theirs = history_comm(&b->capture->history, pid, middle);

	if (ours && theirs && strcmp(ours, theirs) != 0)
		return xasprintf(
			"their pids clash: %d is %s in one and %s in the other, at the same time",
			pid, ours, theirs);
	if (missed_fork_or_exec(a->process, b->process) ||
	    missed_fork_or_exec(b->process, a->process) || programs_clash(a->process, b->process))
		return xasprintf(
			"their pids clash: %d is another process in each, at the same time", pid);
	return NULL;
}

static int compare_by_pid_and_start(const void *left, const void *right)
{
	const struct pid_history *a = ((const struct pid_use *)left)->process;
	const struct pid_history *b = ((const struct pid_use *)right)->process;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->first, b->first);
}

/* Notes if `earlier` was still naming the process's JIT code when `later` began to record. */
static void note_overlap(const struct pid_use *earlier, const struct pid_use *later)
{
	const u64 start = later->capture->first_time;

	later->process->was_already_named |= earlier->capture->has_jit_images &&
					     earlier->capture->first_time < start &&
					     start <= earlier->process->last;
}

must_check static struct error *check_pair(const struct pid_use *a, const struct pid_use *b)
{
	note_overlap(a, b);
	note_overlap(b, a);
	if (a->capture->first_piece == b->capture->first_piece ||
	    b->process->first > MIN(a->process->last, b->process->last))
		return NULL;
	return refuse(a->capture, b->capture, compare_processes(a, b));
}

/* Checks `b` against the uses of its pid that began just before it, and the one that ends last. */
must_check static struct error *
check_pid_use(const struct pid_use *first, const struct pid_use *longest, const struct pid_use *b)
{
	const struct pid_use *recent = b - MIN(b - first, MAX_COMPARISONS);
	struct error *err = longest < recent ? check_pair(longest, b) : NULL;

	for (const struct pid_use *a = recent; !err && a < b; a++)
		err = check_pair(a, b);
	return err;
}

must_check static struct error *check_pids(struct input_capture *captures, size_t nr_captures)
{
	auto_free struct pid_use *all = NULL;
	struct error *err;
	size_t count = 0;

	for (size_t i = 0; i < nr_captures; i++)
		for (struct pid_history *process = captures[i].history.pids; process;
		     process = process->hh.next)
			if (process->pid > 0)
				ARRAY_APPEND(all, count,
					     ((struct pid_use){ &captures[i], process }));
	if (!count)
		return NULL;
	qsort(all, count, sizeof(*all), compare_by_pid_and_start);

	for (const struct pid_use *first = all, *longest = all, *b = all + 1; b < all + count;
	     b++) {
		if (b->process->pid != first->process->pid) {
			first = longest = b;
			continue;
		}
		first->process->in_other_inputs = b->process->in_other_inputs = true;
		if ((err = check_pid_use(first, longest, b)))
			return err;
		if (b->process->last > longest->process->last)
			longest = b;
	}
	return NULL;
}

/* Returns a bit for each fact that the capture gives about its kernel and its clock. */
static u32 known_facts(const struct input_capture *capture)
{
	struct buffer *const *features = capture->reader->header.features;

	return 1 | !!features[FEATURE_ARCH] << 1 | !!features[FEATURE_OSRELEASE] << 2 |
	       !!features[FEATURE_HOSTNAME] << 3 | !!features[FEATURE_CLOCK_DATA] << 4 |
	       !!path_ids_find(&capture->build_ids, KERNEL_PATH) << 5 |
	       !!capture->kernel_text << 6 | !!capture->first_time << 7;
}

struct error *check_conflicts(struct input_capture *captures, size_t count)
{
	/* Each capture is compared only with the captures that were the first to give some fact. */
	const struct input_capture *references[32];
	size_t nr_references = 0;
	struct error *err;
	u32 facts = 0;

	for (const struct input_capture *a = captures; a < captures + count; a++) {
		/* perf can read only one AUX trace, or one run of perf stat, from a capture. */
		if (a->has_type[RECORD_AUXTRACE_INFO] || a->has_type[RECORD_STAT])
			return error_new(ERROR_INPUT,
					 "cannot merge %s: it holds %s, which perf can read "
					 "from only one recording; merge the others without it",
					 capture_name(a),
					 a->has_type[RECORD_STAT] ? "the counts of perf stat" :
								    "AUX data (a hardware trace)");
		if (a->has_type[RECORD_SAMPLE] && !a->last_sample && !a->reader->header.has_off_cpu)
			diag_unresolved(
				capture_name(a),
				"its samples have no times, so they are kept, but not in order "
				"with the others; record with --timestamp");
		for (size_t i = 0; i < nr_references; i++)
			if ((err = refuse(references[i], a, compare_kernels(references[i], a))) ||
			    (err = refuse(references[i], a, compare_clocks(references[i], a))))
				return err;
		if (known_facts(a) & ~facts)
			references[nr_references++] = a;
		facts |= known_facts(a);
	}
	return check_pids(captures, count);
}
