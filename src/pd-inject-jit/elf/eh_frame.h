/* An image's unwinding tables: its functions' own, joined and indexed. */
#pragma once

#include "builder.h"

/* The .eh_frame in an UNWINDING_INFO record; empty if it has none or is malformed. */
struct span eh_frame_in_record(struct cursor record);

/* At least as much as eh_frame_put() makes. */
size_t eh_frame_bound(const struct draft *draft);

/*
 * Puts .eh_frame, for the position `at`, and its .eh_frame_hdr, for the
 * position right after. Even an empty index counts: with one, libunwind goes on
 * to try frame pointers.
 */
void eh_frame_put(const struct draft *draft, u64 at, struct buffer *frames, struct buffer *index);
