/* Joins the .eh_frame data of an image's functions, and indexes it in .eh_frame_hdr. */
#pragma once

#include "builder.h"

/* Returns the .eh_frame in an UNWINDING_INFO record, or an empty span. */
struct span eh_frame_in_record(struct cursor record);

/* Returns the most that eh_frame_put() writes. */
size_t eh_frame_bound(const struct elf_builder *builder);

/*
 * Puts .eh_frame for the file offset `at`, and .eh_frame_hdr to follow it. Even an
 * empty index is needed: only with an index does libunwind try frame pointers.
 */
void eh_frame_put(const struct elf_builder *builder, u64 at, struct buffer *frames,
		  struct buffer *index);
