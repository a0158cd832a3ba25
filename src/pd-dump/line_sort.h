/* Sorts lines by their bytes, as sort(1) does in the C locale. */
#pragma once

#include "base/types.h"

struct text_line {
	size_t offset, size;
	u64 word; /* The sort keeps eight of the line's bytes here. */
};

/* The lines lie in `text`. They are compared as if zeros followed them, and hold no eight zeros. */
void sort_lines(const u8 *text, struct text_line *lines, size_t count);
