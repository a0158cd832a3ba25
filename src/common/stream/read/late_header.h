/*
 * perf record --overwrite and --tail-synthesize start a pipe with the samples. What other
 * recordings start with, the attrs, the features and the running processes, comes at the end.
 */
#pragma once

#include "stream/read/framer.h"

/*
 * Reads just enough of a pipe's first records into `start` to tell whether data precedes the
 * first ATTR. If so, makes the input seekable, empties `start`, and sets `*late` to the records
 * that belong at the start. `*late` is left alone otherwise.
 */
must_check struct error *late_header_find(struct input *in, enum on_damage on_damage,
					  struct buffer *start, struct input_range *late);
