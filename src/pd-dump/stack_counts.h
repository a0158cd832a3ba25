/* Distinct stacks, each with its weight. */
#pragma once

#include "cli/printer.h"
#include "line_parts.h"

/* A zeroed table is empty. */
struct stack_counts {
	struct line_parts parts;
	struct buffer stacks;	  /* Each struct counted_stack follows the one before. */
	struct stack_slot *slots; /* An open hash table, of which at most half is in use. */
	unsigned int bits;
	size_t count;

	/* The newest stack waits past the end of `stacks`, while its slot comes from memory. */
	u32 waiting_hash;
};

/*
 * Adds to the weight of a stack, which has at least one part. Each is from caller_part(), and
 * the innermost comes first. Stacks with different tags are kept apart.
 */
void stack_counts_add(struct stack_counts *counts, u32 tag, const u32 *parts, size_t depth,
		      u64 weight);

typedef bool stack_filter(void *context, u32 tag);

/* Prints the wanted stacks as sorted lines, and frees all stacks. */
void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer);
