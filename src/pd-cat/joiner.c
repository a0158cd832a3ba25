#include "joiner.h"

#include "base/hash.h"
#include "base/stop.h"
#include "format/sample.h"

/* A thread's samples since it entered the kernel. */
struct waiting {
	pid_t tid;
	struct buffer samples;
	UT_hash_handle hh;
};

struct joiner {
	struct sorter *to;
	struct waiting *threads;
	struct buffer joined;
};

static void waiting_free(struct waiting *waiting)
{
	buffer_release(&waiting->samples);
	free(waiting);
}

static void joiner_release(struct joiner *joiner)
{
	HASH_RELEASE(joiner->threads, waiting_free);
	buffer_release(&joiner->joined);
}

/* False if the sample has no deferred call chain. */
static bool find_deferred(const struct record *rec, struct span *chain, u64 *cookie)
{
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *err = sample_fields(rec, FIELD_CALLCHAIN, fields);

	if (err)
		return false;
	*chain = fields[FIELD_CALLCHAIN];
	return callchain_is_deferred(*chain, rec->swap, cookie);
}

/* Replaces the marker and the cookie with the user's frames, or with nothing if they were lost. */
static struct error *put_joined(struct joiner *joiner, const struct record *rec, struct span chain,
				struct span user)
{
	const size_t start = chain.data - rec->data, end = start + chain.size;
	struct buffer *out = &joiner->joined;
	struct record joined;

	out->size = 0;
	buffer_put(out, rec->data, end - 2 * sizeof(u64));
	if (user.size)
		buffer_put_u64(out, CONTEXT_USER);
	buffer_put(out, user.data, user.size);
	store_u64(out->data + start - sizeof(u64), (out->size - start) / sizeof(u64), out->swap);
	buffer_put(out, rec->data + end, rec->size - end);
	if (!record_end(out, 0))
		return error_new(ERROR_INPUT, "a sample has no room for its deferred call chain");
	joined = header_view(joiner->to->header, buffer_span(out));
	return sorter_push(joiner->to, &joined);
}

static struct error *release_waiting(struct joiner *joiner, const struct waiting *waiting,
				     u64 cookie, struct span user)
{
	const struct buffer *samples = &waiting->samples;
	struct error *err = NULL;
	struct record rec;

	for (size_t at = 0; !err && at < samples->size; at += rec.size) {
		struct span chain;
		u64 own_cookie;

		rec = record_at(samples->data + at, joiner->joined.swap);
		header_attribute(joiner->to->header, &rec);
		if (rec.event && find_deferred(&rec, &chain, &own_cookie))
			err = put_joined(joiner, &rec, chain,
					 own_cookie == cookie ? user : (struct span){ 0 });
	}
	return err;
}

static struct error *take_record(struct joiner *joiner, const struct record *rec)
{
	bool is_chain = rec->type == RECORD_CALLCHAIN_DEFERRED;
	struct waiting *waiting;
	struct error *err;
	struct span chain;
	u64 cookie;
	pid_t tid;

	if (!rec->event)
		return is_chain ? NULL : sorter_push(joiner->to, rec);
	if (!is_chain && (rec->type != RECORD_SAMPLE || !find_deferred(rec, &chain, &cookie)))
		return sorter_push(joiner->to, rec);

	tid = sample_id_decode(rec).tid;
	HASH_FIND_INT(joiner->threads, &tid, waiting);
	if (!is_chain) {
		if (!waiting) {
			waiting = xzalloc(sizeof(*waiting));
			waiting->tid = tid;
			HASH_ADD_INT(joiner->threads, tid, waiting);
		}
		buffer_put(&waiting->samples, rec->data, rec->size);
		return NULL;
	}
	if ((err = deferred_callchain(rec, &cookie, &chain)) || !waiting)
		return err;
	HASH_DEL(joiner->threads, waiting);
	err = release_waiting(joiner, waiting, cookie, chain);
	waiting_free(waiting);
	return err;
}

struct error *join_callchains(struct sorter *from, struct sorter *to)
{
	on_scope_exit(joiner_release) struct joiner joiner = { to,
							       .joined.swap = to->header->swap };
	struct error *err;
	struct record rec;

	while (!(err = sorter_pop(from, &rec)) && rec.data)
		if ((err = stop_check()) || (err = take_record(&joiner, &rec)))
			return err;
	for (struct waiting *waiting = joiner.threads; !err && waiting; waiting = waiting->hh.next)
		err = release_waiting(&joiner, waiting, 0, (struct span){ 0 });
	return err;
}
