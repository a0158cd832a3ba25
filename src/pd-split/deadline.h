/*
 * Says when to stop waiting for rounds. perf writes none while its workload is quiet, and
 * pd-inject-jit withholds them. So a record is taken to be overdue once the input has kept us
 * waiting for a while since the record's time. Only time spent waiting for input counts, so that a
 * slow disk or command cannot end a piece early.
 *
 * The capture's clock is estimated as the newest record's time plus the wait since it came. That
 * estimate is noted as a mark, and after one more wait the records before the mark are overdue.
 */
#pragma once

#include "machine/live.h"
#include "stream/read/reader.h"

struct deadline {
	const struct live_records *live;
	u64 every_ns;	    /* The length of a piece, or 0. The fields below start as zeros. */
	bool round_is_open; /* A record has come since the last FINISHED_ROUND. */
	bool has_jit_code, has_jit_images;
	size_t nr_looked_at, nr_prunings; /* How far `live` has been searched for JIT code. */

	u64 waited;	       /* The nanoseconds spent waiting for input, in all. */
	u64 newest, newest_at; /* The capture's newest time, and `waited` when that came. */
	u64 mark, mark_at;     /* What the capture's clock read at an earlier `waited`. */
};

/* Notes an MMAP or MMAP2 that is not in `live` yet. `live` itself is searched in a pause. */
void deadline_note_mapping(struct deadline *deadline, const struct record *rec);

/*
 * Waits a moment for input, and returns true if there is some. `newest` is the newest time read so
 * far. `*overdue` is set to a time before which no more records are expected, or to 0.
 */
bool deadline_wait(struct deadline *deadline, const struct reader *reader, u64 newest,
		   u64 *overdue);
