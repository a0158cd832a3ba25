/* The top of a thread's user stack, as the kernel copied it into a sample. */
#pragma once

#include "base/cursor.h"

struct stack_copy {
	struct span bytes;
	u64 start;    /* The address of the first byte, which is the sampled stack pointer. */
	bool is_full; /* The kernel copied all that perf asked for, so the stack may go on. */
	bool swap;
};

/* Loads an integer of 1, 2, 4 or 8 bytes. Returns false if it is not in the copy. */
static inline bool stack_copy_load(const struct stack_copy *copy, u64 address, size_t size,
				   u64 *value)
{
	const u64 offset = address - copy->start;

	if (unlikely(offset > copy->bytes.size || size > copy->bytes.size - offset))
		return false;
	*value = load_sized(copy->bytes.data + offset, size, copy->swap);
	return true;
}
