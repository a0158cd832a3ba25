/* Decompressing an input that is a gzip, lz4 or zstd stream. */
#pragma once

#include "stream/read/input.h"

/*
 * If `start`, the input's first bytes, has a codec's magic number, makes `in` yield the
 * decompressed bytes from their beginning and returns true.
 */
bool input_unwrap(struct input *in, const struct buffer *start);
