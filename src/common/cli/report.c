#include "cli/report.h"

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "base/text.h"
#include "cli/status.h"

static void set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		out_of_memory();
}

json_t *json_text(const char *bytes)
{
	auto_free char *text = text_escape(bytes);

	return json_string(text);
}

struct error *report_open(struct report *report, const struct options *options)
{
	struct error *err;

	*report = (struct report){ .json = allocated(json_object()) };
	set(report->json, "tool", json_string(options->tool->name));
	set(report->json, "version", json_string(PD_VERSION));
	set(report->json, "counts", json_object());
	if (!options->report)
		return NULL;
	if ((err = output_open(&report->output, options->report, (struct protected_files){ 0 })))
		output_close(&report->output);
	return err;
}

void report_stream(struct report *report, const char *role, const struct stream_summary *stream)
{
	set(report->json, role,
	    json_pack("{so ss sI sI sI}", "name", json_text(stream->name), "format",
		      stream->mode == MODE_FILE ? "file" : "pipe", "bytes",
		      (json_int_t)stream->bytes, "records", (json_int_t)stream->records, "samples",
		      (json_int_t)stream->samples));
}

void report_count(struct report *report, const char *name, u64 count)
{
	set(json_object_get(report->json, "counts"), name, json_integer((json_int_t)count));
}

void report_append(struct report *report, const char *list, json_t *item)
{
	if (!json_object_get(report->json, list))
		set(report->json, list, json_array());
	if (json_array_append_new(json_object_get(report->json, list), item))
		out_of_memory();
}

static json_t *describe_unresolved(void)
{
	json_t *list = allocated(json_array());

	for (size_t i = 0; i < diagnostics.nr_listed; i++) {
		const struct unresolved *entry = &diagnostics.unresolved[i];

		if (json_array_append_new(list, json_pack("{ss ss}", "what", entry->what, "reason",
							  entry->reason)))
			out_of_memory();
	}
	return list;
}

static json_t *describe_error(const struct error *err)
{
	if (!err)
		return json_null();
	return json_pack("{so so}", "cause", json_text(err->cause), "offset",
			 err->offset == NO_OFFSET ? json_null() :
						    json_integer((json_int_t)err->offset));
}

must_check static struct error *write_report(struct report *report, const struct error *outcome,
					     bool strict)
{
	auto_free char *text = NULL;

	report_count(report, "unresolved", diagnostics.nr_unresolved);
	set(report->json, "unresolved", describe_unresolved());
	set(report->json, "error", describe_error(outcome));
	set(report->json, "status", json_integer(exit_status(outcome, strict)));

	text = allocated(json_dumps(report->json, JSON_INDENT(2)));
	if (!write_all(report->output.fd, text, strlen(text)) ||
	    !write_all(report->output.fd, "\n", 1))
		return error_errno("cannot write %s", report->output.name);
	return output_commit(&report->output);
}

struct error *report_close(struct report *report, const struct options *options,
			   struct error *outcome)
{
	if (report->output.name)
		outcome = error_first(outcome, write_report(report, outcome, options->strict));
	output_close(&report->output);
	json_decref(report->json);
	return outcome;
}
