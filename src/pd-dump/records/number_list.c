#include "number_list.h"

struct number_list number_list_begin(struct emitter *e, const char *key)
{
	emit_open(e, key, "[");
	return (struct number_list){ e };
}

static void put_range(struct number_list *list)
{
	if (!list->has_range)
		return;
	emit_signed(list->emitter, list->needs_comma ? "," : "", NULL, list->first);
	if (list->last > list->first)
		emit_signed(list->emitter, "-", NULL, list->last);
	list->needs_comma = true;
}

void number_list_add(struct number_list *list, s64 number)
{
	emit_signed(list->emitter, NULL, ELEMENT, number);
	if (!list->has_range || number != list->last + 1) {
		put_range(list);
		list->first = number;
	}
	list->last = number;
	list->has_range = true;
}

void number_list_add_bits(struct number_list *list, struct span words, size_t word_size, bool swap)
{
	for (size_t at = 0; at < words.size; at += word_size)
		for (u64 bits = load_sized(words.data + at, word_size, swap); bits;
		     bits &= bits - 1)
			number_list_add(list, (s64)at * 8 + __builtin_ctzll(bits));
}

void number_list_end(struct number_list *list)
{
	put_range(list);
	emit_close(list->emitter, "]");
}
