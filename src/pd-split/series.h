/* The names of the pieces of one prefix, those of earlier runs included. */
#pragma once

#include "stream/write/output.h"

struct series {
	const char *prefix;
	u64 next_number;

	/* Only series_add_finished() uses these, so another thread may call it. */
	u64 keep; /* The number of pieces to keep, or 0 for all. */
	struct protected_files inputs;
	u64 *finished; /* The numbers of the pieces that are kept, oldest first. */
	size_t nr_finished;
};

/* Finds the pieces of earlier runs. Set `prefix`, `keep` and `inputs` first. */
must_check struct error *series_scan(struct series *series);
void series_release(struct series *series);

/* Returns the name of the next piece, which no file has. The caller frees it. */
char *series_next_name(struct series *series, u64 *number);

/* Notes that a piece is whole, and removes the oldest ones if there are too many. */
void series_add_finished(struct series *series, u64 number);
