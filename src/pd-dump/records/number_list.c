#include "describe.h"

static void put_range(struct number_list *list)
{
	if (!list->has_range)
		return;
	emit_signed(list->emitter, list->has_more ? "," : "", NULL, list->first);
	if (list->last > list->first)
		emit_signed(list->emitter, "-", NULL, list->last);
	list->has_more = true;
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

void number_list_end(struct number_list *list)
{
	put_range(list);
	emit_close(list->emitter, "]");
}
