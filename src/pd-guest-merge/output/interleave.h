/*
 * Writes the host's records as they come, and the guests' among them.
 *
 * Each FINISHED_ROUND of the host's is preceded by the guests' records up to the
 * horizon that it sets (rounds.h). By then the host has said where their vCPUs
 * were; and since they are no newer than what it has written, its rounds stay true.
 */
#pragma once

#include "merged_header.h"

struct weaver {
	struct writer *writer;
	struct joint *joint;
	const struct header *host;
	struct schedule *schedule;
	struct guest *guests;
	size_t nr_guests;

	bool has_introduced_guests;
	struct heap due; /* the guests, by the time of their next records */
	struct rounds rounds;
	size_t bytes_in_round;
	struct buffer built;
};

void weaver_release(struct weaver *weaver);

/* Is this the host's FINISHED_INIT, or what shows that there will be none? */
static inline bool ends_start_up(const struct record *rec)
{
	return rec->time || rec->type == RECORD_SAMPLE || rec->type == RECORD_FINISHED_INIT ||
	       rec->type == RECORD_FINISHED_ROUND;
}

/* May lend the record to the writer. */
must_check struct error *weaver_take(struct weaver *weaver, const struct record *rec);

/* After the host's last record: writes what is left of the guests'. */
must_check struct error *weaver_finish(struct weaver *weaver);
