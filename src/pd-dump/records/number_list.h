/* A list of numbers, which the text shows as ranges: "0-3,8". */
#pragma once

#include "pd-dump/text/emitter.h"

struct number_list {
	struct emitter *emitter;
	s64 first, last; /* The range that is still to be printed. */
	bool has_range, needs_comma;
};

struct number_list number_list_begin(struct emitter *e, const char *key);
void number_list_add(struct number_list *list, s64 number);

/* Adds the number of each bit that is set in `words`. */
void number_list_add_bits(struct number_list *list, struct span words, size_t word_size, bool swap);
void number_list_end(struct number_list *list);
