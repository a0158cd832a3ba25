/* Where an address is in the source code. */
#pragma once

#include "base/types.h"

/* Calls that enclose this many inlined calls get no frames. */
#define MAX_INLINED_DEPTH 1024

/* A function, and the line that it was running. The strings are interned. */
struct source_frame {
	const char *function; /* The demangled name, or NULL. */
	const char *file;     /* The path, or NULL if the line is not known. */
	u32 line;
};

/*
 * The functions that one address is in, innermost first. Each was inlined into the next, whose
 * line is therefore that of a call. The last has no `function`, since the symbol table names it.
 */
struct source_frames {
	size_t count;
	struct source_frame list[];
};
