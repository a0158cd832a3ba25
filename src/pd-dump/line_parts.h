/*
 * A folded line is made of parts: "NAME;" for each caller, and "NAME WEIGHT\n" at its end. No
 * part is the beginning of another, so lines sort as the lists of their parts' ranks do. Such
 * lists are much shorter than the lines, and each part is formatted only once.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "line_sort.h"

#define RECENT_CALLER_BITS 12
#define RECENT_LAST_BITS 8

/* A zeroed structure has no parts. Parts are numbered from 0, as they are added. */
struct line_parts {
	struct numbered_part *table;
	struct buffer text;
	struct text_line *list; /* Each part's place in `text`: by number, and later by rank. */
	size_t count;
	struct recent_caller {
		const char *name;
		u32 number;
	} recent[1 << RECENT_CALLER_BITS];
	struct recent_last {
		u64 weight;
		u32 caller, number;
	} recent_last[1 << RECENT_LAST_BITS];
};

void line_parts_release(struct line_parts *parts);

/* Does the work of caller_part(), without its cache. */
u32 look_up_caller_part(struct line_parts *parts, const char *name);

/* Returns the number of the part "NAME;". Names are compared by their addresses. */
static inline u32 caller_part(struct line_parts *parts, const char *name)
{
	struct recent_caller *recent =
		&parts->recent[hash_slot((uintptr_t)name, RECENT_CALLER_BITS)];

	if (unlikely(recent->name != name))
		*recent = (struct recent_caller){ name, look_up_caller_part(parts, name) };
	return recent->number;
}

/* Returns the number of the part that ends a line, with the name that the part `caller` has. */
u32 last_part(struct line_parts *parts, u32 caller, u64 weight);

/* Sorts the parts, and returns each number's rank. Ranks start at 1. The caller frees them. */
u32 *line_parts_rank(struct line_parts *parts);

/* Appends the line whose parts have these ranks, which are big-endian. */
void put_line(struct buffer *out, const struct line_parts *parts, const u32 *ranks, size_t count);
