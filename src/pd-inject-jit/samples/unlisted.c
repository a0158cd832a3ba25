#include "unlisted.h"

/* A mapping must be dated before the first sample, and may be as new as the last one. */
must_check static struct error *push_span(struct order *queue, const struct unlisted_span *span)
{
	const struct replay_item start = { REPLAY_UNLISTED_START,
					   { span->first - 1, .pid = span->pid } };
	const struct replay_item end = { REPLAY_UNLISTED_END,
					 { span->last + 1, .pid = span->pid } };
	struct error *err = replay_push(queue, &start);

	return err ? err : replay_push(queue, &end);
}

struct error *unlisted_note(struct unlisted_spans *spans, struct order *queue,
			    const struct sample_run *run)
{
	struct unlisted_span *span = &spans->slots[(u32)run->pid % NR_UNLISTED_SLOTS];
	struct error *err = NULL;

	if (span->last && span->pid == run->pid) {
		span->first = MIN(span->first, run->first_time);
		span->last = MAX(span->last, run->last_time);
		return NULL;
	}
	if (span->last)
		err = push_span(queue, span);
	else
		spans->used[spans->nr_used++] = span;
	*span = (struct unlisted_span){ run->pid, run->first_time, run->last_time };
	return err;
}

struct error *unlisted_flush(struct unlisted_spans *spans, struct order *queue)
{
	struct error *err = NULL;

	for (size_t i = 0; i < spans->nr_used; i++) {
		err = error_first(err, push_span(queue, spans->used[i]));
		spans->used[i]->last = 0;
	}
	spans->nr_used = 0;
	return err;
}
