/*
 * Keeps DEBUG_INFO and UNWINDING_INFO records until the LOAD of their function. Most runtimes
 * write them just before that LOAD. LLVM's ORC writes one UNWINDING_INFO for a whole module,
 * then the DEBUG_INFO of each function, and only then the LOADs.
 */
#pragma once

#include "base/buffer.h"
#include "machine/maps.h"

/* A zeroed struct is empty. */
struct function_info {
	struct buffer lines; /* The bodies of the DEBUG_INFO records, each after its u64 offset and
				size. */
	size_t next_lines;   /* The offset in `lines` of the first record not yet taken. */
	bool lines_are_old;  /* Whether a LOAD has come since the last DEBUG_INFO. */

	struct buffer unwinding; /* The body of the last UNWINDING_INFO record. */
	struct maps *fdes; /* For a module's table, each function's range, with its FDE as pgoff. */
	struct buffer extract; /* One function's part of a module's table. */
};

void function_info_release(struct function_info *info);

/* `offset` is the place of `body` in the dump, which function_info_take_lines() gives back. */
void function_info_add_lines(struct function_info *info, struct cursor body, u64 offset);
void function_info_add_unwinding(struct function_info *info, struct cursor body);

/* Drops an unwinding table that may be for a function whose LOAD was lost. */
void function_info_skip(struct function_info *info);

/*
 * These return the body of a record for the function at `address` alone, or an empty cursor.
 * The cursor is valid until the next call that adds or takes a record of that type.
 */
struct cursor function_info_take_lines(struct function_info *info, u64 address, u64 *offset);
struct cursor function_info_take_unwinding(struct function_info *info, u64 address);
