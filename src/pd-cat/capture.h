/* An input that is read more than once, and what the first reading learnt. */
#pragma once

#include "cli/options.h"
#include "format/header/path_ids.h"
#include "format/relabel.h"
#include "pd-cat/select/history.h"
#include "stream/read/reader.h"

struct cgroup {
	u64 id;
	char *path;
};

struct capture {
	struct reader reader;
	bool wants_history;
	u64 serial; /* of the record being looked at, not counting the header's */

	struct history history;
	struct path_ids build_ids; /* from the table and from MMAP2 records */
	struct cgroup *cgroups;
	size_t nr_cgroups;
	u64 first_time;		       /* of any record; 0 if none has one */
	u64 first_sample, last_sample; /* both 0 if no sample has a time */
	u64 kernel_text;
	bool has_type[NR_RECORD_TYPES];
	u32 unknown_type; /* one of them, or 0 */

	/* Its place in a merge: */
	struct relabeling relabeling;
	const struct event **merged_events; /* by its own events' indexes */
};

void capture_release(struct capture *capture);

static inline const char *capture_name(const struct capture *capture)
{
	return capture->reader.input.name;
}

/* HOST_MACHINE, or what stands for the guest that the record is from. */
pid_t capture_machine(const struct capture *capture, const struct record *rec);

typedef must_check struct error *record_visitor(void *context, struct capture *capture,
						struct record *rec);

/* The first reading. After an ERROR_INPUT, the records before the damage are still there. */
must_check struct error *capture_survey(struct capture *capture, enum when progress);

/* Another reading, of all records but those that spell the header. */
must_check struct error *capture_replay(struct capture *capture, enum when progress,
					record_visitor *visit, void *context);
