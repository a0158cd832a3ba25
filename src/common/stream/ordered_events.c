#include "stream/ordered_events.h"

#define QUEUE_MEMORY (4 * MIB)

void ordered_events_init(struct ordered_events *oe, const struct header *header,
			 record_handler *deliver, void *context)
{
	*oe = (struct ordered_events){ header, deliver, context };
	order_init(&oe->queue, QUEUE_MEMORY);
}

void ordered_events_release(struct ordered_events *oe)
{
	order_release(&oe->queue);
}

struct error *ordered_events_flush(struct ordered_events *oe, u64 time)
{
	struct order_item item;
	struct error *err;

	while (!(err = order_pop(&oe->queue, time, &item)) && item.bytes.data) {
		struct record rec;

		header_view_in(oe->header, &rec, item.bytes.data);
		rec.offset = item.tag;
		if (unlikely(err = oe->deliver(oe->context, &rec)))
			break;
	}
	return err;
}

struct error *ordered_events_add(struct ordered_events *oe, const struct record *rec)
{
	struct error *err;

	rounds_note(&oe->rounds, rec->time);
	/* If only samples have times, perf leaves them where they are among the other records. */
	if (likely(rec->time && rec->event->trailer.size && !oe->keeps_stream_order))
		return order_push_tagged(&oe->queue, rec->time, rec->offset, rec->data, rec->size);
	if ((err = oe->deliver(oe->context, rec)) || rec->type != RECORD_FINISHED_ROUND)
		return err;
	rounds_finish(&oe->rounds);
	return ordered_events_flush(oe, oe->rounds.horizon);
}
