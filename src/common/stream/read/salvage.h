/* Telling records from whatever else a damaged stream holds. */
#pragma once

#include "format/header/header.h"

struct salvage {
	const struct header *header;
	bool skipped_text, skipped_zeros; /* since the last record */
};

/* Does text start here? The first RECORD_HEADER_SIZE bytes must be there. */
bool starts_with_text(const u8 *bytes, bool swap);

/*
 * Returns how many of the bytes come before the next record. `*found` is false
 * if that cannot be told without more of them, or there is none.
 */
size_t salvage_skip(struct salvage *salvage, struct span bytes, bool no_more, bool *found);
