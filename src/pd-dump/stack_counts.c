#include "stack_counts.h"

#include <endian.h>

#define PREFETCH_AHEAD 8

/* The table grows eightfold up to 1 MiB, since rehashing it costs more than its memory. */
#define FIRST_BITS 11
#define LARGE_BITS 17

struct counted_stack {
	u64 weight;
	u32 tag, depth;
	u32 parts[]; /* The outermost comes first. They are numbers, and in the end ranks. */
};

struct stack_slot {
	u32 hash;
	u32 place; /* One more than the stack's offset in words, or 0 if the slot is free. */
};

static size_t stack_size(size_t depth)
{
	return align_up(sizeof(struct counted_stack) + depth * sizeof(u32), sizeof(u64));
}

static struct counted_stack *stack_at(const struct stack_counts *counts, size_t offset)
{
	return (void *)(counts->stacks.data + offset);
}

static size_t first_slot(const struct stack_counts *counts, u32 hash)
{
	return hash >> (32 - counts->bits);
}

static size_t next_slot(const struct stack_counts *counts, size_t at)
{
	return (at + 1) & (BIT(counts->bits) - 1);
}

static void grow(struct stack_counts *counts)
{
	auto_free struct stack_slot *old = counts->slots;
	const size_t nr_old = old ? BIT(counts->bits) : 0;

	counts->bits = MAX(counts->bits + (counts->bits < LARGE_BITS ? 3 : 1), FIRST_BITS);
	counts->slots = xzalloc(sizeof(*old) << counts->bits);
	for (size_t i = 0; i < nr_old; i++) {
		size_t at = first_slot(counts, old[i].hash);

		if (!old[i].place)
			continue;
		while (counts->slots[at].place)
			at = next_slot(counts, at);
		counts->slots[at] = old[i];
	}
}

/* Adds the waiting stack's weight to a stack like it, or else keeps it where it is. */
static void count_waiting(struct stack_counts *counts)
{
	const struct counted_stack *stack = stack_at(counts, counts->stacks.size);
	const u32 hash = counts->waiting_hash;
	size_t at;

	for (at = first_slot(counts, hash); counts->slots[at].place; at = next_slot(counts, at)) {
		struct counted_stack *known =
			stack_at(counts, (counts->slots[at].place - 1) * sizeof(u64));

		if (counts->slots[at].hash == hash && known->tag == stack->tag &&
		    known->depth == stack->depth &&
		    !memcmp(known->parts, stack->parts, stack->depth * sizeof(u32))) {
			known->weight += stack->weight;
			return;
		}
	}
	if (counts->stacks.size / sizeof(u64) >= UINT32_MAX)
		out_of_memory();
	counts->slots[at] = (struct stack_slot){ hash, counts->stacks.size / sizeof(u64) + 1 };
	counts->stacks.size += stack_size(stack->depth);
	counts->count++;
}

void stack_counts_add(struct stack_counts *counts, u32 tag, const u32 *parts, size_t depth,
		      u64 weight)
{
	struct counted_stack *stack;
	u64 hash = (u64)tag << 32 | depth;

	if (likely(counts->slots))
		count_waiting(counts);
	if (unlikely(counts->count >= BIT(counts->bits) / 2))
		grow(counts);
	stack = (void *)buffer_reserve(&counts->stacks, stack_size(depth));
	*stack = (struct counted_stack){ weight, tag, depth };
	for (size_t i = 0; i < depth; i++) {
		stack->parts[depth - 1 - i] = parts[i];
		hash = (hash << 7 | hash >> 57) + hash_slot(parts[i], 64);
	}
	counts->waiting_hash = hash_slot(hash ^ hash >> 32, 32);
	__builtin_prefetch(&counts->slots[first_slot(counts, counts->waiting_hash)]);
}

/* Gives each wanted stack its last part, and lists where its parts are. Returns their number. */
static size_t list_stacks(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			  struct text_line *lines)
{
	size_t count = 0;

	for (size_t at = 0; at < counts->stacks.size;
	     at += stack_size(stack_at(counts, at)->depth)) {
		struct counted_stack *stack = stack_at(counts, at);
		u32 *last = &stack->parts[stack->depth - 1];

		if (!is_wanted(context, stack->tag))
			continue;
		*last = last_part(&counts->parts, *last, stack->weight);
		lines[count++] =
			(struct text_line){ at + sizeof(*stack), stack->depth * sizeof(u32) };
	}
	return count;
}

static u32 *parts_of(const struct stack_counts *counts, const struct text_line *line)
{
	return (void *)(counts->stacks.data + line->offset);
}

/* The ranks are stored big-endian, so that they sort as bytes. */
static void sort_stacks(struct stack_counts *counts, struct text_line *lines, size_t count)
{
	auto_free u32 *ranks = line_parts_rank(&counts->parts);

	for (const struct text_line *line = lines; line < lines + count; line++) {
		u32 *parts = parts_of(counts, line);

		for (size_t i = 0; i < line->size / sizeof(u32); i++)
			parts[i] = htobe32(ranks[parts[i]]);
	}
	sort_lines(counts->stacks.data, lines, count);
}

void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer)
{
	auto_free struct text_line *lines = NULL;
	size_t count;

	if (!counts->slots)
		return;
	count_waiting(counts);
	free(counts->slots);
	lines = xresize(NULL, counts->count, sizeof(*lines));
	count = list_stacks(counts, is_wanted, context, lines);
	sort_stacks(counts, lines, count);
	for (size_t i = 0; i < count; i++) {
		/* In this order the stacks are all over the memory. */
		const u32 *ahead = parts_of(counts, &lines[MIN(i + PREFETCH_AHEAD, count - 1)]);

		__builtin_prefetch(ahead);
		__builtin_prefetch(ahead + 16);
		put_line(&printer->text, &counts->parts, parts_of(counts, &lines[i]),
			 lines[i].size / sizeof(u32));
		printer_settle(printer);
	}
	buffer_release(&counts->stacks);
	line_parts_release(&counts->parts);
}
