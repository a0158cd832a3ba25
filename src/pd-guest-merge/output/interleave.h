/*
 * Writes the host's records as they come, with the guests' records among them.
 *
 * Before each FINISHED_ROUND of the host come the guests' records up to that round's horizon
 * (see rounds.h). By then the host's records have shown where the vCPUs ran, and the host's
 * rounds stay valid because no guest record is newer than the host records already written.
 */
#pragma once

#include "merged_header.h"

struct interleaver {
	struct writer *writer;
	struct merged_header *merged;
	const struct header *host;
	struct schedule *schedule;
	struct guest *guests;
	size_t nr_guests;

	bool has_started_guests;
	struct heap due; /* The guests, ordered by the time of their next records. */
	struct rounds rounds;
	size_t bytes_in_round;
	struct buffer built;
};

void interleaver_init(struct interleaver *il, struct writer *writer, struct merged_header *merged,
		      const struct header *host, struct schedule *schedule, struct guest *guests,
		      size_t nr_guests);
void interleaver_release(struct interleaver *il);

/* Returns true for the host's FINISHED_INIT, or a record that shows that none will come. */
static inline bool ends_start_up(const struct record *rec)
{
	return rec->time || rec->type == RECORD_SAMPLE || rec->type == RECORD_FINISHED_INIT ||
	       rec->type == RECORD_FINISHED_ROUND;
}

/* Writes a host record, which the writer may borrow, and any guest records that are due. */
must_check struct error *interleaver_take(struct interleaver *il, const struct record *rec);

/* Writes the guests' remaining records. Call this after the host's last record. */
must_check struct error *interleaver_finish(struct interleaver *il);
