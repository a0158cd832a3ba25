/* The TRACING_DATA feature: the formats of a capture's tracepoints. */
#pragma once

#include "format/relabel.h"

#define TRACING_DATA_MAGIC "\x17\x08\x44tracing"

/*
 * Adds to `ours` the formats that only `theirs` has. If an id has a different format in each,
 * the added format gets a free id, noted in `renumbered`. Without `renumbered`, that is an error.
 */
must_check struct error *tracing_data_merge(struct buffer *ours, const struct buffer *theirs,
					    struct relabeling *renumbered);

/* `system` is NULL for ftrace's own formats. */
typedef void format_visitor(void *context, const char *system, struct span text);

/* Calls `visit` for each format that precedes any damage in the feature. */
void tracing_data_visit(const struct buffer *feature, format_visitor *visit, void *context);
