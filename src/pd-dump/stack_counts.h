/* Distinct stacks, each with its weight. */
#pragma once

#include "cli/printer.h"
#include "machine/machine.h"

/* The strings are interned, so keys can be compared as bytes. */
struct stack_key {
	const struct event *event;
	const struct machine *machine;
	const char *comm;
	const char *frames[]; /* The innermost frame comes first. */
};

/* A zeroed table is empty. */
struct stack_counts {
	struct buffer stacks;	  /* Each struct counted_stack follows the one before. */
	struct stack_slot *slots; /* An open hash table, of which at most half is in use. */
	unsigned int bits;
	size_t count;
};

/* `size` is that of the key with its frames. */
void stack_counts_add(struct stack_counts *counts, const struct stack_key *key, size_t size,
		      u64 weight);

typedef bool stack_filter(void *context, const struct stack_key *key);

/* Prints the wanted stacks as sorted lines, and frees all stacks. */
void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer);
