/* Puts functions into images, maps them in the output, and tracks what a reader then sees. */
#pragma once

#include "machine/machine.h"
#include "mmap_writer.h"

/* The injected side of a process that may have JIT code. */
struct jit_process {
	pid_t pid, parent_pid; /* The parent is 0 unless the process has its code from a fork. */
	const struct process *process; /* Its input mappings and live functions. */
	struct maps *areas;	       /* Its files and anonymous code, without the functions. */
	struct maps *visible;	       /* Injected mappings. Covered parts have no object. */
	struct maps *taken;	       /* Every range that has had an injected mapping. */
	u64 last_file;		       /* The moment at which it last mapped a file. */

	/* Each mapping is one return address that samples may use until the mapping's time. */
	struct maps *callers;
	size_t nr_callers, nr_callers_kept;
	UT_hash_handle hh;
};

struct injection {
	struct jit_env *env;
	struct mmap_writer mmaps;
	u64 now;    /* The time of the next injected records. */
	u64 moment; /* A count that grows with each replayed item, and orders equal times. */
	u64 nr_columns;
};

/* Makes the output show `mapping`, which is all or part of a live function. */
void inject_function(struct injection *injection, struct jit_process *process,
		     const struct mapping *mapping);

/* Covers each injected function that overlaps the range with anonymous memory. */
void hide_functions(struct injection *injection, struct jit_process *process, u64 start, u64 end);

/* Notes a mapping of the input, and repairs the anchors and tables that it disturbs. */
void injection_note_mapping(struct injection *injection, struct jit_process *process,
			    const struct mapping *mapping);
