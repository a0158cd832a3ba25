/* Puts functions into images, maps them in the output, and tracks what a reader then sees. */
#pragma once

#include "machine/machine.h"
#include "mmap_writer.h"

/* What has been injected into one process that might have JIT code. */
struct jit_process {
	pid_t pid, parent_pid; /* The parent is 0 unless the process has its code from a fork. */
	u64 serial;	       /* The number of jit_processes that began before it. */
	const struct process *process; /* Its input mappings and live functions. */
	struct maps *areas;	       /* Its files and anonymous code, without the functions. */
	struct maps *visible;	       /* Injected mappings. Covered parts have no object. */
	struct maps *taken;	       /* Every range that has had an injected mapping. */
	/* The value of injection.moment when it last mapped a file. */
	u64 last_file;

	/* The return addresses in use. Each is a one-byte mapping, in use until its `since`. */
	struct maps *callers;
	size_t nr_callers, nr_callers_kept;
	UT_hash_handle hh;
};

struct injection {
	struct jit_env *env;
	struct mmap_writer mmaps;
	u64 now;    /* The time of the next injected records. */
	u64 moment; /* A count that orders injected records of equal time. */
	u64 nr_columns;
};

/* Makes the output show `mapping`, which is all or part of a live function. */
void inject_function(struct injection *injection, struct jit_process *process,
		     const struct mapping *mapping);

/* Covers each injected function that overlaps the range with anonymous memory. */
void hide_functions(struct injection *injection, struct jit_process *process, u64 start, u64 end);

/*
 * Notes a mapping of the input, and maps again any image header or unwinding table that it covers.
 */
void injection_note_mapping(struct injection *injection, struct jit_process *process,
			    const struct mapping *mapping);
