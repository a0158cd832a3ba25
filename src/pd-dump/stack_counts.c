#include "stack_counts.h"

#include "base/text.h"
#include "line_sort.h"
#include "pd-dump/text/digits.h"

#define KNOWN_NAME_BITS 10

struct counted_stack {
	u64 weight;
	size_t size;
	_Alignas(struct stack_key) u8 key[];
};

struct stack_slot {
	size_t offset;
	unsigned int hash;
	bool is_used;
};

/* All lines go into one buffer. A name that is there already is copied, and not escaped again. */
struct formatter {
	struct buffer text;
	struct known_name {
		const char *name;
		size_t offset, size;
	} names[1 << KNOWN_NAME_BITS];
};

static size_t stack_size(size_t key_size)
{
	return align_up(sizeof(struct counted_stack) + key_size, _Alignof(struct counted_stack));
}

static struct counted_stack *stack_at(const struct stack_counts *counts, size_t offset)
{
	return (void *)(counts->stacks.data + offset);
}

static size_t next_slot(const struct stack_counts *counts, size_t at)
{
	return (at + 1) & (BIT(counts->bits) - 1);
}

static void grow(struct stack_counts *counts)
{
	auto_free struct stack_slot *old = counts->slots;
	const size_t nr_old = old ? BIT(counts->bits) : 0;

	counts->slots = xzalloc(sizeof(*old) << ++counts->bits);
	for (size_t i = 0; i < nr_old; i++) {
		size_t at = hash_slot(old[i].hash, counts->bits);

		if (!old[i].is_used)
			continue;
		while (counts->slots[at].is_used)
			at = next_slot(counts, at);
		counts->slots[at] = old[i];
	}
}

void stack_counts_add(struct stack_counts *counts, const struct stack_key *key, size_t size,
		      u64 weight)
{
	const unsigned int hash = hash_bytes(key, size);
	struct counted_stack *stack;
	size_t at;

	if (unlikely(counts->count >= BIT(counts->bits) / 2))
		grow(counts);
	for (at = hash_slot(hash, counts->bits); counts->slots[at].is_used;
	     at = next_slot(counts, at)) {
		stack = stack_at(counts, counts->slots[at].offset);
		if (counts->slots[at].hash == hash && stack->size == size &&
		    !memcmp(stack->key, key, size)) {
			stack->weight += weight;
			return;
		}
	}
	counts->slots[at] = (struct stack_slot){ counts->stacks.size, hash, true };
	counts->count++;
	stack = (void *)buffer_extend(&counts->stacks, stack_size(size));
	*stack = (struct counted_stack){ weight, size };
	memcpy(stack->key, key, size);
}

static void put_name(struct formatter *f, const char *name)
{
	struct known_name *known = &f->names[hash_slot((uintptr_t)name, KNOWN_NAME_BITS)];
	const size_t start = f->text.size;

	if (likely(known->name == name)) {
		u8 *copy = buffer_extend(&f->text, known->size);

		memcpy(copy, f->text.data + known->offset, known->size);
		return;
	}
	text_put_folded(&f->text, name);
	*known = (struct known_name){ name, start, f->text.size - start };
}

static void put_line(struct formatter *f, const struct counted_stack *stack)
{
	const struct stack_key *key = (const void *)stack->key;
	struct buffer *text = &f->text;

	if (key->machine->pid != HOST_MACHINE)
		buffer_printf(text, "guest-%d;", key->machine->pid);
	put_name(f, key->comm);
	for (size_t i = (stack->size - sizeof(*key)) / sizeof(*key->frames); i--;) {
		text_put(text, ";");
		put_name(f, key->frames[i]);
	}
	text_put(text, " ");
	text_advance(text, write_decimal(text_room(text, MAX_DIGITS), stack->weight));
	text_put(text, "\n");
}

void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer)
{
	auto_free struct text_line *lines = xresize(NULL, counts->count, sizeof(*lines));
	struct formatter f = { 0 };
	size_t nr_lines = 0;

	free(counts->slots);
	for (size_t at = 0; at < counts->stacks.size;
	     at += stack_size(stack_at(counts, at)->size)) {
		const size_t start = f.text.size;

		if (!is_wanted(context, (const void *)stack_at(counts, at)->key))
			continue;
		put_line(&f, stack_at(counts, at));
		lines[nr_lines++] = (struct text_line){ start, f.text.size - start };
	}
	buffer_release(&counts->stacks);
	sort_lines(f.text.data, lines, nr_lines);
	for (size_t i = 0; i < nr_lines; i++) {
		buffer_put(&printer->text, f.text.data + lines[i].offset, lines[i].size);
		printer_settle(printer);
	}
	buffer_release(&f.text);
}
