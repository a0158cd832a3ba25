/* --json: the table as one object, with a row on each line. */
#include <math.h>

#include "base/text.h"
#include "pd-profile/rows.h"
#include "print.h"

static void put_string(struct buffer *out, const char *text)
{
	auto_free char *escaped = text_escape(text);

	buffer_put(out, "\"", 1);
	for (const char *at = escaped; *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_put(out, "\\", 1);
		buffer_put(out, at, 1);
	}
	buffer_put(out, "\"", 1);
}

static void put_member(struct buffer *out, const char *key, const char *value)
{
	buffer_printf(out, ", ");
	put_string(out, key);
	buffer_printf(out, ": ");
	put_string(out, value);
}

/* Only a mean of runs can have a fraction. */
static void put_cost(struct buffer *out, const char *key, long double cost)
{
	buffer_printf(out, ", \"%s\": %.*Lf", key, cost == floorl(cost) ? 0 : 3, cost);
}

static void put_row(struct buffer *out, const struct profile *profile, const struct row *row)
{
	const struct function_key *function = &row->key.function->key;

	buffer_printf(out, "{\"function\": ");
	put_string(out, function->name);
	put_member(out, "binary", function->binary);
	if (function->source) {
		put_member(out, "source", function->source);
		buffer_printf(out, ", \"line\": %" PRIu64, function->line);
	}
	for (size_t i = 0; i < profile->options.nr_by; i++) {
		const struct label *label = &profile->options.by[i];
		const char *value = row->key.group->key.values[i];

		if (label->kind == LABEL_PID || label->kind == LABEL_TID)
			buffer_printf(out, ", \"%s\": %s", label->key, value);
		else
			put_member(out, label->key, value);
	}
	put_cost(out, "self", row_self(profile, row, OWN_CODE, CURRENT));
	put_cost(out, "with_inlined", row_self(profile, row, WITH_INLINED, CURRENT));
	put_cost(out, "total", row_total(profile, row, CURRENT));
	if (profile->options.compares) {
		put_cost(out, "base_self", row_self(profile, row, OWN_CODE, BASE));
		put_cost(out, "base_with_inlined", row_self(profile, row, WITH_INLINED, BASE));
		put_cost(out, "base_total", row_total(profile, row, BASE));
		buffer_printf(out, ", \"regressed\": %s", row->has_regressed ? "true" : "false");
	}
	buffer_printf(out, "}");
}

void print_json(const struct profile *profile, size_t max_rows, struct printer *printer)
{
	const struct profile_event *event = profile->event;
	struct buffer *out = &printer->text;
	const struct row *row = profile->rows;

	buffer_printf(out, "{\"event\": ");
	if (event)
		put_string(out, event->name);
	else
		buffer_printf(out, "null");
	put_member(out, "unit", profile_unit(profile));
	put_cost(out, "total", profile_total(profile, CURRENT));
	put_cost(out, "captures", event ? event->nr_captures[CURRENT] : 0);
	if (event && profile->options.compares) {
		put_cost(out, "base_total", profile_total(profile, BASE));
		put_cost(out, "base_captures", event->nr_captures[BASE]);
	}
	buffer_printf(out, ", \"rows\": [");
	for (size_t i = 0; row && i < max_rows; i++, row = row->hh.next) {
		buffer_printf(out, i ? ",\n" : "\n");
		put_row(out, profile, row);
		printer_settle(printer);
	}
	buffer_printf(out, "\n]}\n");
}
