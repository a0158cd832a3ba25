/* Each thread reads captures into a table of its own, which it then adds to the profile. */
#pragma once

#include "cli/job.h"
#include "cli/progress.h"
#include "format/off_cpu.h"
#include "inputs.h"
#include "location_cache.h"
#include "locations.h"
#include "waits.h"

/* What the threads that read captures share. The profile's lock guards what they change. */
struct reading {
	struct profile *profile;
	struct capture_files *files;
	struct dso_cache *dsos;
	struct job *job;
	bool salvages;

	size_t next_file;
	struct progress progress;
	u64 nr_bytes;
	bool has_wanted_event;	  /* Some capture has the event that --event names. */
	const char *other_events; /* The events of a capture that lacks it, or NULL. */
};

/* The samples that one capture has of one of the profile's events. */
struct capture_event {
	struct run_set *runs; /* This is the key. */
	u64 rank;
	const char *name;
	struct weight weight;
	u64 first_time, last_time;
	struct unnamed_samples unnamed;
	UT_hash_handle hh;
};

/* What a thread keeps from one capture to the next. */
struct reading_thread {
	struct location_cache locations;
	struct stack *stacks; /* These are not in the profile yet. */
};

struct capture {
	struct reading *reading;
	struct profile *profile;
	struct capture_file *file;
	struct reader reader;
	struct session session;
	struct reading_thread *thread;

	struct event_slot *slots; /* What is known of each of the header's events (events.c). */
	size_t nr_slots;
	struct event_repeats *repeats;
	struct capture_event *events;

	struct known_group *groups, *last_group; /* The groups of threads (labels.c). */
	struct cgroup_path *cgroups;
	const struct location *in_guest, *no_stack;
	struct guest_root *guests;

	struct buffer key;
	struct waits waits;
	u64 nr_lost;
};

/* Reads all of reading->files, on all cores. Each file keeps its own error. */
void read_captures(struct reading *reading);

/* Returns the entry for the sample's stack, and adds it without any weight if it is new. */
struct stack *capture_find_stack(struct capture *capture, struct capture_event *event,
				 const struct resolved_sample *sample);

static inline void capture_add_weight(const struct capture *capture, struct capture_event *event,
				      struct stack *stack, u64 amount, u64 time)
{
	weight_add_sample(&stack->weight[capture->file->side], amount);
	weight_add_sample(&event->weight, amount);
	if (likely(time && !time_is_made_up(time))) {
		event->first_time = event->first_time ? MIN(event->first_time, time) : time;
		event->last_time = MAX(event->last_time, time);
	}
}
