/* The JSON file that --report writes. pd-tools(7) describes its fields. */
#pragma once

#include <jansson.h>

#include "cli/options.h"
#include "format/header/header.h"
#include "stream/write/output.h"

struct stream_summary {
	const char *name;
	enum stream_mode mode;
	u64 bytes, records, samples;
};

struct report {
	json_t *json;
	struct output output;
};

/* Opens the file now, so that a bad name is refused before the work is done. */
must_check struct error *report_open(struct report *report, const struct options *options);

void report_stream(struct report *report, const char *role, const struct stream_summary *stream);

/* Sets one of the tool's own counts. */
void report_count(struct report *report, const char *name, u64 count);

/* Appends `item` to one of the tool's own lists, which then owns the item. */
void report_append(struct report *report, const char *list, json_t *item);

/* Returns a JSON string for untrusted bytes, which are escaped. */
json_t *json_text(const char *bytes);

/* Writes the report, if requested, and frees it. Returns `outcome`, or else a write error. */
must_check struct error *report_close(struct report *report, const struct options *options,
				      struct error *outcome);
