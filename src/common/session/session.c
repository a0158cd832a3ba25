#include "session/session.h"

#include "base/diag.h"
#include "session/stack.h"
#include "session/unfinished.h"
#include "session/user_stack.h"

/* A thread that stays in the kernel for longer gets no user frames on its older samples. */
#define MAX_WAITING_BYTES (8 * MIB)

must_check static struct error *deliver(void *context, const struct record *rec)
{
	struct session *session = context;
	struct error *err;

	if (session->hooks.record && (err = session->hooks.record(session->state, rec)))
		return err;
	if (likely(rec->type == RECORD_SAMPLE)) {
		if (!session->hooks.sample)
			return NULL;
		if (likely(rec->event))
			return stack_take_sample(session, rec);
		session->nr_samples_without_event++;
		return NULL;
	}
	if (rec->type == RECORD_CALLCHAIN_DEFERRED)
		return session->hooks.sample && rec->event ? stack_take_chain(session, rec) : NULL;
	session_note_malformed(session, session_apply(session, rec));
	return NULL;
}

void session_init(struct session *session, const struct reader *reader, struct dso_cache *dsos,
		  const struct session_hooks *hooks, void *state)
{
	*session = (struct session){
		.header = &reader->header,
		.input = &reader->input,
		.hooks = *hooks,
		.state = state,
		.dsos = dsos,
		.mapping_cache = xzalloc(sizeof(struct cached_mapping) << MAPPING_CACHE_BITS),
		.mapping_generation = 1,
		.name_generation = 1,
	};
	for (size_t i = 0; i < ARRAY_SIZE(session->recent_mappings); i++)
		session->recent_mappings[i] = session->mapping_cache;
	ordered_events_init(&session->ordered, session->header, deliver, session);
	machines_init(&session->machines);
	deferred_init(&session->deferred, MAX_WAITING_BYTES, stack_join, session);
	if (session_has_symbols(session))
		identifier_init(&session->identifier, dsos->finder, NULL, reader);
}

static void warn_of_samples_without_event(const struct session *session)
{
	const u64 count = session->nr_samples_without_event;

	/* The reader has already warned of a capture that has no events at all. */
	if (count && session->header->nr_events)
		diag_unresolved(session->input->name,
				"%" PRIu64 " %s none of the recorded events, and cannot be "
				"decoded; the capture is damaged",
				count, count == 1 ? "sample fits" : "samples fit");
}

struct error *session_finish(struct session *session)
{
	struct error *err = ordered_events_flush(&session->ordered, END_OF_TIME);

	err = error_first(err, deferred_finish(&session->deferred));
	warn_of_samples_without_event(session);
	unfinished_warn(session);
	err = error_first(err, error_take(&session->table_error));
	return error_first(err, error_take(&session->malformed));
}

static void free_object(struct mapped_object *object)
{
	object_unwinding_free(object->unwinding);
	free(object);
}

void session_release(struct session *session)
{
	for (struct binary *binary = session->identifier.binaries.table; binary;
	     binary = binary->hh.next)
		free(binary->priv);
	identifier_release(&session->identifier);
	ordered_events_release(&session->ordered);
	error_clear(&session->malformed);
	error_clear(&session->table_error);
	machines_release(&session->machines);
	unwinder_release(&session->unwinder);
	HASH_RELEASE(session->objects, free_object);
	buffer_release(&session->frames);
	deferred_release(&session->deferred);
	buffer_release(&session->waiting_sample);
	counter_totals_release(&session->counters);
	free(session->mapping_cache);
	free(session->name_cache);
}
