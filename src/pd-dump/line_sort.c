/*
 * Folded stacks share long beginnings, which qsort() would read again for every comparison. This is
 * Bentley and Sedgewick's multikey quicksort, which moves past what a group of lines has in common.
 */
#include "line_sort.h"

#include <endian.h>

#include "base/buffer.h"
#include "base/hash.h"

#define PREFETCH_AHEAD 16

/* Lines that agree in their first `depth` bytes, and have their next words loaded. */
struct line_group {
	struct text_line *lines;
	size_t count, depth;
};

/* Loads the word at `depth` of each line, so that words compare as their bytes do. */
static void load_words(const u8 *text, struct text_line *lines, size_t count, size_t depth)
{
	for (struct text_line *line = lines; line < lines + count; line++) {
		u64 word = 0;

		if (lines + count - line > PREFETCH_AHEAD)
			__builtin_prefetch(text + line[PREFETCH_AHEAD].offset + depth);
		if (likely(depth + sizeof(word) <= line->size))
			memcpy(&word, text + line->offset + depth, sizeof(word));
		else if (depth < line->size)
			memcpy(&word, text + line->offset + depth, line->size - depth);
		line->word = be64toh(word);
	}
}

/* Moves the lines whose word is at most `limit` to the front, and returns their number. */
static size_t partition(struct text_line *lines, size_t count, u64 limit)
{
	size_t nr_moved = 0;

	/* Swapping every line is faster than a branch that cannot be predicted. */
	for (size_t i = 0; i < count; i++) {
		const struct text_line line = lines[i];

		lines[i] = lines[nr_moved];
		lines[nr_moved] = line;
		nr_moved += line.word <= limit;
	}
	return nr_moved;
}

static inline void add_group(struct buffer *waiting, struct line_group group)
{
	/* A pair whose words differ needs no pivot. */
	if (group.count == 2 && group.lines[0].word != group.lines[1].word)
		partition(group.lines, 2, MIN(group.lines[0].word, group.lines[1].word));
	else if (group.count > 1)
		buffer_put(waiting, &group, sizeof(group));
}

/*
 * Splits a group in three by a pivot. Those lines that have the pivot's word move on to the
 * next.
 */
static void split(const u8 *text, struct line_group group, struct buffer *waiting)
{
	struct text_line *lines = group.lines;
	/* The address makes the choice of the pivot random. */
	const u64 pivot =
		lines[hash_slot((uintptr_t)lines + group.count, 32) * group.count >> 32].word;
	const size_t nr_below = pivot ? partition(lines, group.count, pivot - 1) : 0;
	/* The lines with the pivot's word are picked out only once it is their group's lowest. */
	const size_t nr_equal = nr_below ? 0 : partition(lines, group.count, pivot);
	const size_t above = nr_below + nr_equal, next_depth = group.depth + sizeof(pivot);

	add_group(waiting, (struct line_group){ lines + above, group.count - above, group.depth });
	add_group(waiting, (struct line_group){ lines, nr_below, group.depth });
	/* A word of zeros lies past the end of its lines, so they are the same. */
	if (pivot && nr_equal > 1) {
		load_words(text, lines + nr_below, nr_equal, next_depth);
		add_group(waiting, (struct line_group){ lines + nr_below, nr_equal, next_depth });
	}
}

void sort_lines(const u8 *text, struct text_line *lines, size_t count)
{
	auto_buffer struct buffer waiting = { 0 };

	load_words(text, lines, count, 0);
	add_group(&waiting, (struct line_group){ lines, count, 0 });
	while (waiting.size) {
		waiting.size -= sizeof(struct line_group);
		split(text, *(const struct line_group *)(waiting.data + waiting.size), &waiting);
	}
}
