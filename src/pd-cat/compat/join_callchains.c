#include "join_callchains.h"

#include "base/os/stop.h"
#include "format/callchain.h"
#include "format/records/task.h"
#include "format/sample.h"
#include "stream/deferred.h"

static u64 thread_key(const struct deferred *deferred, const struct record *rec, pid_t tid)
{
	const struct sorter *to = deferred->context;

	return deferred_thread_key(header_origin(to->header, rec).machine, tid);
}

/* Replaces the marker and the cookie with the user frames, or with nothing if those were lost. */
must_check static struct error *push_joined(void *context, struct span bytes,
					    struct span user_frames)
{
	struct sorter *to = context;
	struct record rec = header_view(to->header, bytes);
	auto_buffer struct buffer chain = { .swap = rec.swap }, joined = chain;
	struct sample sample;
	struct span *field = &sample.fields[FIELD_CALLCHAIN];
	struct error *err;

	if ((err = sample_parse(&rec, &sample)))
		return err;
	buffer_put(&chain, field->data, field->size - DEFERRED_TAIL_SIZE);
	if (user_frames.size)
		buffer_put_u64(&chain, CONTEXT_USER);
	buffer_put(&chain, user_frames.data, user_frames.size);
	*field = buffer_span(&chain);
	if (!sample_put(&sample, rec.event, &joined))
		return error_new(ERROR_INPUT, "a sample has no room for its deferred call chain");
	rec = header_view(to->header, buffer_span(&joined));
	return sorter_push(to, &rec);
}

/* A malformed sample is passed on as it is. */
static bool is_deferred_sample(const struct record *rec, u64 *cookie)
{
	auto_error struct error *err = NULL;
	struct sample sample;

	return rec->type == RECORD_SAMPLE && rec->event && !(err = sample_parse(rec, &sample)) &&
	       callchain_is_deferred(sample.fields[FIELD_CALLCHAIN], rec->swap, cookie);
}

must_check static struct error *take_chain(struct deferred *deferred, const struct record *rec)
{
	struct span chain;
	u64 cookie;
	struct error *err = deferred_callchain(rec, &cookie, &chain);

	return err ? err :
		     deferred_add_chain(deferred,
					thread_key(deferred, rec, sample_id_decode(rec).tid),
					cookie, chain);
}

must_check static struct error *take_record(struct deferred *deferred, const struct record *rec,
					    struct sorter *to)
{
	auto_error struct error *malformed = NULL;
	struct task task;
	u64 cookie;

	if (is_deferred_sample(rec, &cookie))
		return deferred_add_sample(deferred,
					   thread_key(deferred, rec, sample_id_decode(rec).tid),
					   cookie, (struct span){ rec->data, rec->size });
	if (rec->type == RECORD_CALLCHAIN_DEFERRED)
		return rec->event ? take_chain(deferred, rec) : NULL;
	if (rec->type == RECORD_EXIT && !(malformed = task_decode(rec, &task)))
		deferred_note_exit(deferred, thread_key(deferred, rec, task.tid));
	return sorter_push(to, rec);
}

struct error *join_callchains(struct sorter *from, struct sorter *to)
{
	on_scope_exit(deferred_release) struct deferred deferred;
	struct error *err;
	struct record rec;

	deferred_init(&deferred, SIZE_MAX, push_joined, to);
	while (!(err = sorter_pop(from, &rec)) && rec.data)
		if ((err = stop_check()) || (err = take_record(&deferred, &rec, to)))
			return err;
	return err ? err : deferred_finish(&deferred);
}
