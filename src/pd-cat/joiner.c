#include "joiner.h"

#include "base/hash.h"
#include "base/os/stop.h"
#include "format/callchain.h"
#include "format/records/task.h"
#include "format/sample.h"

struct thread {
	pid_t tid;
	struct buffer waiting; /* its samples since it entered the kernel */
	/* Its latest chain, which also serves the samples on the rest of its way out. */
	u64 cookie;
	struct buffer chain;
	UT_hash_handle hh;
};

struct joiner {
	struct sorter *to;
	struct thread *threads;
	struct buffer joined;
};

static void thread_free(struct thread *thread)
{
	buffer_release(&thread->waiting);
	buffer_release(&thread->chain);
	free(thread);
}

static void joiner_release(struct joiner *joiner)
{
	HASH_RELEASE(joiner->threads, thread_free);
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
must_check static struct error *put_joined(struct joiner *joiner, const struct record *rec,
					   struct span chain, struct span user)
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

static struct span user_frames(const struct thread *thread, u64 cookie)
{
	return cookie == thread->cookie ? buffer_span(&thread->chain) : (struct span){ 0 };
}

must_check static struct error *release_waiting(struct joiner *joiner, struct thread *thread)
{
	struct buffer *samples = &thread->waiting;
	struct error *err = NULL;
	struct record rec;

	for (size_t at = 0; !err && at < samples->size; at += rec.size) {
		struct span chain;
		u64 cookie;

		rec = record_at(samples->data + at, joiner->joined.swap);
		header_attribute(joiner->to->header, &rec);
		if (rec.event && find_deferred(&rec, &chain, &cookie))
			err = put_joined(joiner, &rec, chain, user_frames(thread, cookie));
	}
	buffer_release(samples);
	return err;
}

static struct thread *get_thread(struct joiner *joiner, const struct record *rec)
{
	const pid_t tid = sample_id_decode(rec).tid;
	struct thread *thread;

	HASH_FIND_INT(joiner->threads, &tid, thread);
	if (!thread) {
		thread = xmemdup(&(struct thread){ tid }, sizeof(*thread));
		HASH_ADD_INT(joiner->threads, tid, thread);
	}
	return thread;
}

must_check static struct error *take_sample(struct joiner *joiner, const struct record *rec)
{
	struct span chain, user;
	struct thread *thread;
	u64 cookie;

	if (!rec->event || !find_deferred(rec, &chain, &cookie))
		return sorter_push(joiner->to, rec);
	thread = get_thread(joiner, rec);
	user = user_frames(thread, cookie);
	if (user.size)
		return put_joined(joiner, rec, chain, user);
	buffer_put(&thread->waiting, rec->data, rec->size);
	return NULL;
}

must_check static struct error *take_chain(struct joiner *joiner, const struct record *rec)
{
	struct thread *thread = get_thread(joiner, rec);
	struct error *err;
	struct span chain;

	if ((err = deferred_callchain(rec, &thread->cookie, &chain)))
		return err;
	thread->chain.size = 0;
	buffer_put(&thread->chain, chain.data, chain.size);
	return release_waiting(joiner, thread);
}

static void forget_exited(struct joiner *joiner, const struct record *rec)
{
	struct task task;
	auto_error struct error *err = task_decode(rec, &task);
	struct thread *thread;

	if (err)
		return;
	HASH_FIND_INT(joiner->threads, &task.tid, thread);
	if (thread && !thread->waiting.size) {
		HASH_DEL(joiner->threads, thread);
		thread_free(thread);
	}
}

must_check static struct error *take_record(struct joiner *joiner, const struct record *rec)
{
	if (rec->type == RECORD_SAMPLE)
		return take_sample(joiner, rec);
	if (rec->type == RECORD_CALLCHAIN_DEFERRED)
		return rec->event ? take_chain(joiner, rec) : NULL;
	if (rec->type == RECORD_EXIT)
		forget_exited(joiner, rec);
	return sorter_push(joiner->to, rec);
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
	for (struct thread *thread = joiner.threads; !err && thread; thread = thread->hh.next)
		err = release_waiting(&joiner, thread);
	return err;
}
