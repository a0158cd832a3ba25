/* Finding the records among the other bytes of a damaged stream. */
#pragma once

#include "format/header/header.h"

struct salvage {
	const struct header *header;
	bool skipped_text, skipped_zeros; /* The kinds of bytes skipped since the last record. */
};

/* Returns true if text starts at `bytes`, which must hold RECORD_HEADER_SIZE bytes. */
bool starts_with_text(const u8 *bytes, bool swap);

/*
 * Returns how many bytes to skip, and sets `*found` if a record follows them. `no_more` means that
 * the input ends with `bytes`.
 */
size_t salvage_skip(struct salvage *salvage, struct span bytes, bool no_more, bool *found);
