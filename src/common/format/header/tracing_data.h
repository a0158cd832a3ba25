/* The TRACING_DATA feature: the formats of a capture's tracepoints. */
#pragma once

#include "format/relabel.h"

/*
 * Adds to `ours` the formats that only `theirs` has. Where they give one id two meanings,
 * theirs gets a free id, which is added to `renumbered`; if that is NULL, this fails.
 */
must_check struct error *tracing_data_merge(struct buffer *ours, const struct buffer *theirs,
					    struct relabeling *renumbered);

/* `system` is NULL for ftrace's own formats. */
typedef void format_visitor(void *context, const char *system, struct span text);

/* Visits each format, as far as the feature can be read. */
void tracing_data_visit(const struct buffer *feature, format_visitor *visit, void *context);
