/*
 * Unwinds a copy of a user stack. docs/unwinding.md says how.
 *
 *	address -> find_code() -> table.c -> cfi.c -> cfi_program.c -> rule_cache.c -> step.c
 *
 * An unwinder belongs to one thread at a time, and the tables must outlive it.
 */
#pragma once

#include "unwind/rule_cache.h"
#include "unwind/step.h"

/* A call chain of this length still fits in a record. */
#define MAX_UNWOUND_FRAMES 8000

/* What a process has at an address. */
struct unwind_code {
	enum {
		CODE_UNMAPPED,
		CODE_ANONYMOUS,
		CODE_IN_MISSING_BINARY,
		CODE_IN_BINARY, /* Only this kind has a table and an offset. */
	} kind;
	const struct unwind_table *table;
	u64 offset; /* The offset in the binary's file. */
};

typedef void code_finder(void *context, u64 address, struct unwind_code *code);

struct unwound_frame {
	u64 ip; /* A caller's address is its return address minus one, inside the call. */
	bool is_caller;
};

/* A zeroed unwinder is ready for use. */
struct unwinder {
	struct rule_cache rules;
	struct unwound_frame *frames; /* The last stack, from the innermost frame outwards. */
	size_t nr_frames;
	bool used_frame_pointer; /* The last stack may skip the caller of a frameless function. */
};

struct unwind_request {
	const struct unwind_arch *arch;
	struct unwind_regs regs;
	struct stack_copy copy;
	bool in_kernel; /* The thread was in a system call, a fault or an interrupt. */
	code_finder *find_code;
	void *context;
};

void unwinder_release(struct unwinder *unwinder);

/* Sets the unwinder's frames, of which there is at least one. The ip and sp must be known. */
enum unwind_end unwind(struct unwinder *unwinder, const struct unwind_request *request);

/*
 * Returns the return address in the link register, or 0 unless the table says that the function
 * at the ip has not saved that register. The request needs no stack copy.
 */
u64 unwind_link_register(struct unwinder *unwinder, const struct unwind_request *request);
