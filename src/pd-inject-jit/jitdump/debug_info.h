/* Decodes a jitdump's DEBUG_INFO records, and corrects the runtimes' known mistakes. */
#pragma once

#include "base/cursor.h"
#include "format.h"

struct jit_line {
	u64 offset; /* Where the line's code starts in the function. */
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
 * Returns `*kept` lines in order of address, or none for a malformed record. The caller frees
 * the array. File names point into `record` or the function's name. `*shift` carries what the
 * dump's earlier records have shown.
 */
struct jit_line *debug_info_decode(struct cursor record, const struct jitdump_code *function,
				   enum line_shift *shift, size_t *kept);
