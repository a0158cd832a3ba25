/* An input that is compressed as a whole. */
#pragma once

#include "stream/read/input.h"

/*
 * `start` holds the input's first bytes. If they are a codec's, makes the input
 * give what that decodes to, from its start, and returns true.
 */
bool input_unwrap(struct input *in, const struct buffer *start);
