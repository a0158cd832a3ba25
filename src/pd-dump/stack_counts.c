#include "stack_counts.h"

#include "base/text.h"
#include "pd-dump/text/digits.h"

struct counted_stack {
	u64 weight;
	UT_hash_handle hh;
	_Alignas(struct stack_key) u8 key[];
};

void stack_counts_add(struct stack_counts *counts, const struct stack_key *key, size_t size,
		      u64 weight)
{
	struct counted_stack *stack;

	HASH_FIND(hh, counts->table, key, size, stack);
	if (!stack) {
		stack = xzalloc(sizeof(*stack) + size);
		memcpy(stack->key, key, size);
		HASH_ADD_KEYPTR(hh, counts->table, stack->key, size, stack);
	}
	stack->weight += weight;
}

static char *format_line(const struct counted_stack *stack)
{
	const struct stack_key *key = (const void *)stack->key;
	struct buffer line = { 0 };

	if (key->machine->pid != HOST_MACHINE)
		buffer_printf(&line, "guest-%d;", key->machine->pid);
	text_put_folded(&line, key->comm);
	for (size_t i = (stack->hh.keylen - sizeof(*key)) / sizeof(*key->frames); i--;) {
		text_put(&line, ";");
		text_put_folded(&line, key->frames[i]);
	}
	text_put(&line, " ");
	text_advance(&line, write_decimal(text_room(&line, MAX_DIGITS), stack->weight));
	buffer_put(&line, "\n", sizeof("\n"));
	return (char *)line.data;
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void stack_counts_finish(struct stack_counts *counts, stack_filter *is_wanted, void *context,
			 struct printer *printer)
{
	auto_free char **lines = NULL;
	size_t nr_lines = 0;

	for (const struct counted_stack *stack = counts->table; stack; stack = stack->hh.next)
		if (is_wanted(context, (const void *)stack->key))
			ARRAY_APPEND(lines, nr_lines, format_line(stack));
	HASH_RELEASE(counts->table, free);
	if (nr_lines)
		qsort(lines, nr_lines, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < nr_lines; i++) {
		text_put(&printer->text, lines[i]);
		printer_settle(printer);
		free(lines[i]);
	}
}
