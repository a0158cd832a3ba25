/* One of pd-cat's inputs, and what a first pass over its records has found. */
#pragma once

#include "cli/filter.h"
#include "format/header/path_ids.h"
#include "format/relabel.h"
#include "pd-cat/merge/history.h"
#include "stream/rounds.h"

struct cgroup {
	u64 id;
	char *path;
	bool is_sampled; /* A selected sample was taken in this cgroup. */
	UT_hash_handle hh;
};

struct input_capture {
	struct filter *filter;
	struct reader *reader;
	bool wants_history;
	u64 serial; /* The number of the current record, not counting header records. */

	struct history history;
	struct path_ids build_ids; /* The ids from the build id table and from MMAP2 records. */
	struct cgroup *cgroups;
	struct rounds rounds;
	bool breaks_rounds; /* A record is older than a FINISHED_ROUND before it allows. */
	bool has_jit_images;
	u64 first_time;		       /* The time at which the recording began, or 0. */
	u64 last_time;		       /* The time at which it ended, or 0. */
	u64 first_sample, last_sample; /* Both times are 0 if no sample has a time. */
	u64 kernel_text;	       /* The address of the kernel's code, or 0. */
	bool has_type[NR_RECORD_TYPES];
	u32 unknown_type; /* The last record type met that has no name, or 0. */

	struct input_capture *first_piece;  /* The earliest input of the same recording. */
	struct relabeling relabeling;	    /* The event ids that change in a merge. */
	const struct event **merged_events; /* The merged event for each event, by index. */
};

void capture_init(struct input_capture *capture, struct filter *filter, size_t input,
		  bool wants_history);
void capture_release(struct input_capture *capture);

static inline const char *capture_name(const struct input_capture *capture)
{
	return capture->reader->input.name;
}

/* Returns HOST_MACHINE, or the hypervisor's pid for a guest's record. */
pid_t capture_machine(const struct input_capture *capture, const struct record *rec);

struct cgroup *capture_find_cgroup(const struct input_capture *capture, u64 id);

/* Adds the id that a mapping of the host states, if any, to capture->build_ids. */
void capture_note_build_id(struct input_capture *capture, const struct record *rec,
			   const struct mmap *mmap);

typedef must_check struct error *record_visitor(void *context, struct input_capture *capture,
						struct record *rec);

/* Reads the header and makes the first pass, up to any damage. */
must_check struct error *capture_survey(struct input_capture *capture);

/* Reads the records again, and gives `visit` those that are not part of the header. */
must_check struct error *capture_replay(struct input_capture *capture, enum when progress,
					record_visitor *visit, void *context);
