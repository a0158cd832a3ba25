#include "capture.h"

#include <sched.h>

#include "base/diag.h"
#include "base/os/stop.h"
#include "events.h"
#include "format/header/event_desc.h"
#include "format/layout/layouts.h"
#include "labels.h"
#include "pd-profile/rows.h"

/* Losing more than one in this many samples is worth a warning. */
#define NOTABLE_LOSS 100

/* A thread with more stacks adds them to the profile, so that threads do not all hold a copy. */
#define MAX_THREAD_STACKS 50000

/* The outermost frame of a guest's own samples. */
struct guest_root {
	pid_t pid;
	const struct location *location;
	UT_hash_handle hh;
};

static const struct location *guest_root_of(struct capture *capture, pid_t pid)
{
	struct guest_root *root = HASH_FINDNEW(capture->guests, pid, &pid, sizeof(pid));

	if (!root->location) {
		auto_free char *name = xasprintf("guest-%d", pid);

		root->location = location_of_text(capture->profile, name);
	}
	return root->location;
}

static const struct location *text_once(struct capture *capture, const struct location **known,
					const char *text)
{
	return *known ? *known : (*known = location_of_text(capture->profile, text));
}

struct stack *capture_find_stack(struct capture *capture, struct capture_event *event,
				 const struct resolved_sample *sample)
{
	struct location_cache *locations = &capture->thread->locations;
	struct session *session = &capture->session;
	const size_t nr_frames = sample_has_own_frames(session, sample) ? sample->nr_frames : 0;
	const void **key = (void *)buffer_reserve(&capture->key, (nr_frames + 3) * sizeof(*key));
	size_t count = 0;

	if (unlikely(locations->name_generation != session->name_generation))
		location_cache_reset(locations, session);
	key[count++] = capture_find_group(capture, event->runs, sample);
	for (size_t i = 0; i < nr_frames; i++)
		key[count++] = location_of(locations, &sample->frames[i]);
	if (unlikely(sample->guest))
		key[count++] = text_once(capture, &capture->in_guest, "[guest]");
	else if (unlikely(!nr_frames))
		key[count++] = text_once(capture, &capture->no_stack, "[no stack]");
	if (unlikely(sample->machine->pid != HOST_MACHINE))
		key[count++] = guest_root_of(capture, sample->machine->pid);
	if (likely(nr_frames && ((const struct location *)key[1])->has_symbol)) {
		event->unnamed.nr_samples++;
	} else if (sample_has_own_frames(session, sample) && sample->rec->type == RECORD_SAMPLE) {
		event->unnamed.nr_samples++;
		unnamed_add(&event->unnamed, session, nr_frames ? sample->frames : NULL);
	}
	return HASH_FINDNEW(capture->thread->stacks, group, key, count * sizeof(*key));
}

must_check static struct error *take_sample(void *state, const struct resolved_sample *sample)
{
	struct capture *capture = state;
	struct capture_event *event = capture_event_of(capture, sample->event);
	/* Some old captures state no period at all. */
	const u64 amount =
		capture->profile->options.weight == WEIGHT_SAMPLES ? 1 : MAX(sample->period, 1);

	if (event)
		capture_add_weight(capture, event, capture_find_stack(capture, event, sample),
				   amount, sample->rec->time);
	return NULL;
}

static void note_record(struct capture *capture, const struct record *rec)
{
	struct fields fields;

	if (rec->type == RECORD_CGROUP)
		capture_note_cgroup(capture, rec);
	else if (rec->type == RECORD_LOST && record_parse(&fields, &capture->reader.header, rec))
		capture->nr_lost += fields_number(&fields, "lost");
}

static void count_progress(struct reading *reading, u64 nr_bytes)
{
	LOCK_SCOPE(&reading->profile->lock);

	reading->nr_bytes += nr_bytes;
	progress_update(&reading->progress, reading->nr_bytes);
}

must_check static struct error *read_records(struct capture *capture)
{
	struct reader *reader = &capture->reader;
	bool has_event_names = false;
	struct error *err;
	struct record rec;
	u64 counted = 0;

	while (!(err = reader_fill(reader)) && !reader->at_end) {
		while (reader_next(reader, &rec)) {
			/* A pipe may name its events only in its EVENT_DESC feature. */
			if (unlikely(!has_event_names && !rec.in_header)) {
				event_desc_read(&reader->header);
				has_event_names = true;
			}
			if (unlikely(rec.type != RECORD_SAMPLE))
				note_record(capture, &rec);
			if (unlikely(err = session_add(&capture->session, &rec)))
				return error_at(err, reader->input.name, rec.offset);
		}
		count_progress(capture->reading,
			       reader->input.position - MIN(counted, reader->input.position));
		counted = reader->input.position;
	}
	return err;
}

static void add_to_profile(struct capture *capture)
{
	struct profile *profile = capture->profile;
	struct job *job = capture->reading->job;
	struct stack **stacks = &capture->thread->stacks;
	LOCK_SCOPE(&profile->lock);

	capture_finish_events(capture);
	if (profile->options.compares)
		rows_add_run(profile, *stacks, capture->file->side);
	if (profile->options.compares || HASH_COUNT(*stacks) > MAX_THREAD_STACKS)
		profile_take_stacks(profile, stacks, capture->file->side);
	job_count_input(job, &capture->reader);
	/* The job has borrowed the name of a reader that is about to be closed. */
	job->read.name = intern(profile->strings, job->read.name);
}

must_check static struct error *read_session(struct capture *capture)
{
	const bool is_off_cpu = capture->profile->options.weight == WEIGHT_OFF_CPU;
	const struct session_hooks hooks = { is_off_cpu ? waits_take_record : NULL,
					     is_off_cpu ? waits_take_sample : take_sample };
	const struct reader *reader = &capture->reader;
	struct error *err;

	session_init(&capture->session, reader, capture->reading->dsos, &hooks, capture);
	capture->session.identifier.defers_search = capture->reading->dsos->searches_once;
	capture->session.starts_at_ip = true;
	location_cache_reset(&capture->thread->locations, &capture->session);
	err = read_records(capture);
	err = error_first(err, session_finish(&capture->session));
	if (is_off_cpu)
		waits_finish(capture);
	if (capture->nr_lost > reader->nr_samples / NOTABLE_LOSS)
		diag_unresolved(reader->input.name,
				"perf lost %" PRIu64 " records, so the costs are too low; "
				"record with a larger --mmap-pages or a lower -F",
				capture->nr_lost);
	add_to_profile(capture);

	location_cache_reset(&capture->thread->locations, NULL);
	capture_release_labels(capture);
	HASH_RELEASE(capture->guests, free);
	buffer_release(&capture->key);
	session_release(&capture->session);
	return error_at(err, reader->input.name, NO_OFFSET);
}

static void read_capture(struct reading *reading, struct capture_file *file,
			 struct reading_thread *thread)
{
	struct capture capture = { reading, reading->profile, file, .thread = thread };
	struct error *err = reader_open(&capture.reader, file->path);

	capture.reader.only_shows = true;
	capture.reader.salvage = reading->salvages;
	if (!err && !(err = reader_read_header(&capture.reader)))
		err = read_session(&capture);
	file->error = error_at(err, file->path, NO_OFFSET);
	reader_close(&capture.reader);
}

static void *read_until_done(void *shared)
{
	struct reading *reading = shared;
	struct reading_thread thread = { .locations.profile = reading->profile };
	size_t next;

	while ((next = __atomic_fetch_add(&reading->next_file, 1, __ATOMIC_RELAXED)) <
	       reading->files->count) {
		struct capture_file *file = &reading->files->list[next];

		if (!(file->error = stop_check()))
			read_capture(reading, file, &thread);
	}
	location_cache_release(&thread.locations);

	LOCK_SCOPE(&reading->profile->lock);
	profile_take_stacks(reading->profile, &thread.stacks, CURRENT);
	return NULL;
}

static size_t nr_cores(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
}

void read_captures(struct reading *reading)
{
	const size_t wanted = MIN(nr_cores(), reading->files->count);
	auto_free pthread_t *threads = xzalloc(wanted * sizeof(*threads));
	size_t nr_threads = 0;
	u64 size = 0;

	/* Each capture frees megabytes, which the next would otherwise have to fault in again. */
	use_huge_heap();
	for (size_t i = 0; i < reading->files->count; i++)
		size += reading->files->list[i].status.st_size;
	progress_begin(&reading->progress, reading->job->options->progress, size);
	/* This thread reads too, so the work gets done even if no other can be started. */
	while (nr_threads + 1 < wanted &&
	       !pthread_create(&threads[nr_threads], NULL, read_until_done, reading))
		nr_threads++;
	read_until_done(reading);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
	progress_end(&reading->progress, MAX(size, reading->nr_bytes));
}
