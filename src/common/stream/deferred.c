#include "stream/deferred.h"

#include "base/buffer.h"
#include "base/hash.h"

struct deferred_thread {
	u64 key;
	struct buffer waiting; /* For each sample, its u64 cookie, its u64 size and its bytes. */
	u64 cookie;	       /* The cookie of the thread's latest chain. */
	struct buffer user_frames;
	UT_hash_handle hh;
};

void deferred_init(struct deferred *deferred, size_t max_waiting, deferred_handler *on_pair,
		   void *context)
{
	*deferred = (struct deferred){ on_pair, context, max_waiting };
}

static void thread_free(struct deferred_thread *thread)
{
	buffer_release(&thread->waiting);
	buffer_release(&thread->user_frames);
	free(thread);
}

void deferred_release(struct deferred *deferred)
{
	HASH_RELEASE(deferred->threads, thread_free);
}

static struct deferred_thread *findnew_thread(struct deferred *deferred, u64 key)
{
	return HASH_FINDNEW(deferred->threads, key, &key, sizeof(key));
}

static struct span frames_for(const struct deferred_thread *thread, u64 cookie)
{
	return cookie == thread->cookie ? buffer_span(&thread->user_frames) : (struct span){ 0 };
}

must_check static struct error *flush(struct deferred *deferred, struct deferred_thread *thread)
{
	struct error *err = NULL;

	for (struct cursor c = buffer_cursor(&thread->waiting); !err && c.left;) {
		const u64 cookie = cursor_u64(&c), size = cursor_u64(&c);
		const struct span sample = { cursor_bytes(&c, align_up(size, sizeof(u64))), size };

		err = deferred->on_pair(deferred->context, sample, frames_for(thread, cookie));
	}
	buffer_release(&thread->waiting);
	return err;
}

struct error *deferred_add_sample(struct deferred *deferred, u64 thread_key, u64 cookie,
				  struct span sample)
{
	struct deferred_thread *thread = findnew_thread(deferred, thread_key);
	const struct span user_frames = frames_for(thread, cookie);

	if (user_frames.size)
		return deferred->on_pair(deferred->context, sample, user_frames);
	buffer_put_u64(&thread->waiting, cookie);
	buffer_put_u64(&thread->waiting, sample.size);
	buffer_put(&thread->waiting, sample.data, sample.size);
	buffer_put_zeros(&thread->waiting, -sample.size % sizeof(u64));
	return thread->waiting.size > deferred->max_waiting ? flush(deferred, thread) : NULL;
}

struct error *deferred_add_chain(struct deferred *deferred, u64 thread_key, u64 cookie,
				 struct span user_frames)
{
	struct deferred_thread *thread = findnew_thread(deferred, thread_key);

	thread->cookie = cookie;
	thread->user_frames.size = 0;
	buffer_put(&thread->user_frames, user_frames.data, user_frames.size);
	return flush(deferred, thread);
}

void deferred_note_exit(struct deferred *deferred, u64 thread_key)
{
	struct deferred_thread *thread;

	HASH_FIND(hh, deferred->threads, &thread_key, sizeof(thread_key), thread);
	if (thread && !thread->waiting.size) {
		HASH_DEL(deferred->threads, thread);
		thread_free(thread);
	}
}

struct error *deferred_finish(struct deferred *deferred)
{
	struct error *err = NULL;

	for (struct deferred_thread *thread = deferred->threads; !err && thread;
	     thread = thread->hh.next)
		err = flush(deferred, thread);
	return err;
}
