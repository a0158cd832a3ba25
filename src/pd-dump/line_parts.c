#include "line_parts.h"

#include <endian.h>

#include "base/text.h"
#include "pd-dump/text/digits.h"

/* Most parts are short, and copying a fixed size takes no call. */
#define COPY_SIZE 32

struct numbered_part {
	struct part_key {
		const char *name; /* This is NULL in a line's last part, which has the other two. */
		u64 caller, weight;
	} key;
	u32 number;
	UT_hash_handle hh;
};

void line_parts_release(struct line_parts *parts)
{
	HASH_RELEASE(parts->table, free);
	buffer_release(&parts->text);
	free(parts->list);
}

static void format_part(struct line_parts *parts, const struct part_key *key)
{
	struct buffer *text = &parts->text;
	const struct text_line *caller;
	char *out;

	if (key->name) {
		text_put_folded(text, key->name);
		text_put(text, ";");
		return;
	}
	caller = &parts->list[key->caller];
	out = text_room(text, caller->size + MAX_DIGITS);
	out = mempcpy(out, text->data + caller->offset, caller->size);
	out[-1] = ' ';
	text_advance(text, write_decimal(out, key->weight));
	text_put(text, "\n");
}

static u32 findnew_part(struct line_parts *parts, const char *name, u32 caller, u64 weight)
{
	const size_t start = parts->text.size;
	struct numbered_part *part;
	struct part_key key;

	memset(&key, 0, sizeof(key));
	key.name = name;
	key.caller = caller;
	key.weight = weight;
	part = HASH_FINDNEW(parts->table, key, &key, sizeof(key));
	if (HASH_COUNT(parts->table) > parts->count) {
		part->number = parts->count;
		format_part(parts, &key);
		ARRAY_APPEND(parts->list, parts->count,
			     ((struct text_line){ start, parts->text.size - start }));
	}
	return part->number;
}

u32 look_up_caller_part(struct line_parts *parts, const char *name)
{
	return findnew_part(parts, name, 0, 0);
}

u32 last_part(struct line_parts *parts, u32 caller, u64 weight)
{
	struct recent_last *recent =
		&parts->recent_last[hash_slot(weight << 20 ^ caller, RECENT_LAST_BITS)];

	/* A last part is numbered after its caller's part, so 0 marks an empty slot. */
	if (!recent->number || recent->caller != caller || recent->weight != weight)
		*recent = (struct recent_last){ weight, caller,
						findnew_part(parts, NULL, caller, weight) };
	return recent->number;
}

static struct span text_of(const struct line_parts *parts, const struct text_line *part)
{
	return (struct span){ parts->text.data + part->offset, part->size };
}

u32 *line_parts_rank(struct line_parts *parts)
{
	auto_free struct text_line *by_number =
		xmemdup(parts->list, parts->count * sizeof(*by_number));
	u32 *ranks = xresize(NULL, parts->count, sizeof(*ranks)), rank = 0;

	buffer_put_zeros(&parts->text, COPY_SIZE);
	sort_lines(parts->text.data, parts->list, parts->count);
	for (size_t at = 0; at < parts->count; at++) {
		const struct text_line *part = &parts->list[at];

		/* Two names may have one text, and then they share a rank. */
		if (!at || !span_equal(text_of(parts, part - 1), text_of(parts, part)))
			rank = at + 1;
		ranks[BISECT(i, parts->count, by_number[i].offset < part->offset)] = rank;
	}
	return ranks;
}

void put_line(struct buffer *out, const struct line_parts *parts, const u32 *ranks, size_t count)
{
	const struct text_line *list = parts->list;
	const u8 *text = parts->text.data;
	size_t total = 0;
	u8 *to;

	for (size_t i = 0; i < count; i++)
		total += list[be32toh(ranks[i]) - 1].size;
	to = buffer_reserve(out, total + COPY_SIZE);
	out->size += total;
	for (size_t i = 0; i < count; i++) {
		const struct text_line *part = &list[be32toh(ranks[i]) - 1];
		const u8 *from = text + part->offset;
		const size_t size = part->size;

		if (likely(size <= COPY_SIZE))
			memcpy(to, from, COPY_SIZE);
		else
			memcpy(to, from, size);
		to += size;
	}
}
