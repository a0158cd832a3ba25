/*
 * Folded stacks share long beginnings, which qsort() would read again for every comparison. This is
 * Bentley and Sedgewick's multikey quicksort, which moves past what a group of lines has in common.
 */
#include "line_sort.h"

#include <endian.h>

#include "base/hash.h"

/* Loads the word at `depth` of each line, so that words compare as their bytes do. */
static void load_words(const u8 *text, struct text_line *lines, size_t count, size_t depth)
{
	for (struct text_line *line = lines; line < lines + count; line++) {
		u64 word = 0;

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

/* The lines agree in their first `depth` bytes, and have their next words loaded. */
static void sort_from(const u8 *text, struct text_line *lines, size_t count, size_t depth)
{
	while (count > 1) {
		/* The address makes the choice of the pivot random. */
		const u64 pivot = lines[hash_slot((uintptr_t)lines + count, 32) % count].word;
		const size_t nr_below = pivot ? partition(lines, count, pivot - 1) : 0;
		const size_t nr_equal = partition(lines + nr_below, count - nr_below, pivot);

		sort_from(text, lines, nr_below, depth);
		sort_from(text, lines + nr_below + nr_equal, count - nr_below - nr_equal, depth);
		lines += nr_below;
		/* A word of zeros lies past the end of these lines, so they are the same. */
		count = pivot ? nr_equal : 0;
		depth += sizeof(pivot);
		load_words(text, lines, count, depth);
	}
}

void sort_lines(const u8 *text, struct text_line *lines, size_t count)
{
	load_words(text, lines, count, 0);
	sort_from(text, lines, count, 0);
}
