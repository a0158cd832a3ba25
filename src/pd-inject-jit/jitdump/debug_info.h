/* A dump's DEBUG_INFO records, with the runtimes' mistakes put right. */
#pragma once

#include "base/cursor.h"
#include "format.h"

struct source_line {
	u64 offset; /* in the function, where the line's code starts */
	u32 number;
	struct span file;
};

/* Some runtimes add the size of an ELF header to each address, to suit an old perf. */
enum line_shift {
	SHIFT_UNKNOWN,
	SHIFT_NONE,
	SHIFT_ELF_HEADER,
};

/*
 * Returns the lines in ascending order, or none if the record makes no sense.
 * The caller frees them; the names point into `record` and into the function's
 * name. `*shift` is what the dump's earlier records have shown.
 */
struct source_line *debug_info_decode(struct cursor record, const struct jitdump_code *function,
				      enum line_shift *shift, size_t *kept);
