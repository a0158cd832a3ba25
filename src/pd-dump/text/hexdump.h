#pragma once

#include "base/buffer.h"

/* Puts a record's bytes as perf report -D does. */
void hexdump(struct buffer *text, struct span bytes);
