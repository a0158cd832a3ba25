#include "listing.h"

#include "format/event_name.h"
#include "format/header/pipe_header.h"
#include "format/sample.h"

void listing_init(struct listing *listing, struct emitter *emitter, const struct header *header,
		  struct session *session, const char *input_name, bool shows_hex)
{
	*listing = (struct listing){ { emitter, header, session }, input_name, shows_hex };
}

void listing_release(struct listing *listing)
{
	buffer_release(&listing->context.srcline);
	tracepoints_release(&listing->context.tracepoints);
}

static const char *type_name(u32 type)
{
	return record_type_name(type) ? record_type_name(type) : "UNKNOWN";
}

/* Prints the CPU and the time that start a record's line. */
static void print_stamp(struct listing *listing, const struct record *rec)
{
	const struct header *header = listing->context.header;
	const size_t nr_seen = header->nr_events - (rec->type == RECORD_ATTR);
	struct emitter *e = listing->context.emitter;
	const bool is_from_perf = rec->type >= FIRST_USER_RECORD_TYPE;

	for (; listing->nr_events_seen < nr_seen; listing->nr_events_seen++)
		listing->sample_types |= header->events[listing->nr_events_seen]->sample_type;
	if (rec->type != RECORD_SAMPLE &&
	    (!nr_seen || !attr_flag(&header->events[0]->attr, ATTR_SAMPLE_ID_ALL))) {
		emit_text(e, "-1 -1 ");
		return;
	}
	if (listing->sample_types & SAMPLE_CPU) {
		emit_put_unsigned(e, is_from_perf ? 0 :
				     rec->event	  ? (u32)sample_id_decode(rec).cpu :
						    UINT32_MAX);
		emit_text(e, " ");
	}
	if (listing->sample_types & SAMPLE_TIME) {
		emit_put_unsigned(e, is_from_perf || record_has_time_field(rec) ? rec->time :
										  UINT64_MAX);
		emit_text(e, " ");
	}
}

static void begin_text(struct listing *listing, const struct record *rec)
{
	const bool is_pipe = listing->context.header->mode == MODE_PIPE;
	/* perf counts a pipe's bytes from its first record. */
	const u64 offset = rec->offset - (is_pipe ? MIN(rec->offset, PIPE_PREAMBLE_SIZE) : 0);
	struct emitter *e = listing->context.emitter;

	emit_hex(e, "\n", NULL, offset);
	emit_string(e, "@", NULL, is_pipe ? "pipe" : listing->input_name);
	emit_hex(e, " [", NULL, rec->own_size);
	emit_signed(e, "]: event: ", NULL, (s32)rec->type);
	emit_text(e, "\n");
	if (listing->shows_hex)
		hexdump(e->out, (struct span){ rec->data, rec->own_size });
	print_stamp(listing, rec);
	emit_hex(e, "", NULL, offset);
	emit_hex(e, " [", NULL, rec->own_size);
	emit_text(e, "]: PERF_RECORD_");
	emit_text(e, type_name(rec->type));
}

static void begin_object(struct emitter *e, u32 type, u64 offset, u64 time)
{
	emit_begin_line(e);
	emit_string(e, NULL, "type", type_name(type));
	emit_unsigned(e, NULL, "offset", offset);
	emit_unsigned(e, NULL, "time", time);
}

static void begin_json(struct dump_context *ctx, const struct record *rec)
{
	static const char *const cpumodes[MISC_CPUMODE + 1] = {
		"unknown",	"kernel",     "user",	 "hypervisor",
		"guest_kernel", "guest_user", "unknown", "unknown",
	};
	struct emitter *e = ctx->emitter;

	begin_object(e, rec->type, rec->offset, rec->time);
	if (unlikely(!record_type_name(rec->type)))
		emit_unsigned(e, NULL, "type_id", rec->type);
	emit_unsigned(e, NULL, "size", record_stored_size(rec));
	emit_unsigned(e, NULL, "misc", rec->misc);
	if (rec->type < FIRST_USER_RECORD_TYPE)
		emit_string(e, NULL, "cpumode", cpumodes[record_cpumode(rec)]);
	if (rec->event)
		emit_string(e, NULL, "event", event_name(ctx->header, rec->event));
}

/* Describes the guest that the record is from, and its sample id. */
static void describe_source(struct dump_context *ctx, const struct record *rec)
{
	const struct field_offsets *at = &rec->event->trailer;
	const struct origin origin = header_origin(ctx->header, rec);
	struct emitter *e = ctx->emitter;

	if (origin.machine) {
		emit_signed(e, "\n ... machine_pid: ", "machine_pid", origin.machine);
		emit_signed(e, "  vcpu: ", "vcpu", origin.vcpu);
	}
	if (e->is_json && rec->type != RECORD_SAMPLE && at->size) {
		const struct sample_id id = sample_id_decode(rec);

		emit_open(e, "sample_id", "{");
		emit_signed(e, NULL, at->tid ? "pid" : NULL, id.pid);
		emit_signed(e, NULL, at->tid ? "tid" : NULL, id.tid);
		emit_signed(e, NULL, at->cpu ? "cpu" : NULL, id.cpu);
		emit_unsigned(e, NULL, id_offset(at) ? "id" : NULL, id.id);
		emit_unsigned(e, NULL, at->stream_id ? "stream_id" : NULL, id.stream_id);
		emit_close(e, "}");
	}
}

static void end(struct emitter *e)
{
	emit_text(e, "\n");
	emit_end_line(e);
}

struct error *listing_print_record(struct listing *listing, const struct record *rec)
{
	struct dump_context *ctx = &listing->context;
	struct emitter *e = ctx->emitter;
	size_t start;

	if (e->is_json)
		begin_json(ctx, rec);
	else
		begin_text(listing, rec);
	start = e->out->size;
	ctx->rec = rec;
	ctx->body = record_body(rec);
	describe_record(ctx);
	if (unlikely(ctx->body.overrun)) {
		e->out->size = start;
		emit_flag(e, ": malformed!", "malformed", true);
		emit_bytes(e, NULL, "data",
			   (struct span){ record_body(rec).next, record_body(rec).left });
	}
	if (rec->event)
		describe_source(ctx, rec);
	end(e);
	return unlikely(ctx->body.overrun) ? record_error(rec, "its fields overrun the record") :
					     NULL;
}

static void print_event(struct dump_context *ctx, const struct event *event)
{
	struct emitter *e = ctx->emitter;
	struct fields attr;

	begin_object(e, RECORD_ATTR, 0, 0);
	emit_string(e, "# attr : name = ", "name", event_name(ctx->header, event));
	fields_parse(&attr, attr_layout, buffer_cursor(&event->attr), ctx->header, NULL);
	describe_attr(e, &attr);
	emit_open(e, "ids", "[");
	for (size_t i = 0; i < event->nr_ids; i++)
		emit_unsigned(e, i ? " " : ", ids = ", ELEMENT, event->ids[i]);
	emit_close(e, "]");
	end(e);
}

void listing_print_header(struct listing *listing, const struct selection *selection)
{
	struct dump_context *ctx = &listing->context;
	const struct header *header = ctx->header;

	emit_printf(ctx->emitter, "# mode : %s\n# byte order : %s endian\n",
		    header->mode == MODE_PIPE ? "pipe" : "file",
		    header->swap == HOST_IS_BIG_ENDIAN ? "little" : "big");
	ctx->rec = NULL;
	for (size_t i = 0; selection_has_type(selection, RECORD_ATTR) && i < header->nr_events; i++)
		print_event(ctx, header->events[i]);
	for (unsigned int id = 0; selection_has_type(selection, RECORD_FEATURE) && id < NR_FEATURES;
	     id++) {
		if (!header->features[id])
			continue;
		begin_object(ctx->emitter, RECORD_FEATURE, 0, 0);
		describe_feature(ctx, id, header_cursor(header, id));
		if (ctx->emitter->is_json || ctx->emitter->out->size > ctx->feature_start)
			end(ctx->emitter);
	}
}
