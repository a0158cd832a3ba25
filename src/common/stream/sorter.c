#include "stream/sorter.h"

#include "format/sample.h"

void sorter_init(struct sorter *sorter, const struct header *header, size_t memory)
{
	*sorter = (struct sorter){ .header = header, .round.swap = header->swap };
	order_init(&sorter->order, memory);
	finished_round_put(&sorter->round);
}

void sorter_release(struct sorter *sorter)
{
	if (sorter->header)
		order_release(&sorter->order);
	buffer_release(&sorter->round);
}

struct error *sorter_push(struct sorter *sorter, const struct record *rec)
{
	/* perf's own records have no time. The horizon keeps them ahead of all later records. */
	u64 time = rec->type < FIRST_USER_RECORD_TYPE ? rec->time : sorter->rounds.horizon;

	if (rec->type < FIRST_USER_RECORD_TYPE && !record_has_time_field(rec))
		time = sorter->rounds.newest;
	if (rec->type == RECORD_FINISHED_ROUND) {
		rounds_finish(&sorter->rounds);
		return NULL;
	}
	rounds_note(&sorter->rounds, rec->time);
	return order_push(&sorter->order, time, rec->data, rec->size);
}

struct error *sorter_pop(struct sorter *sorter, struct record *rec)
{
	struct order_item item = { .bytes = buffer_span(&sorter->round) };
	struct error *err = NULL;

	if (sorter->bytes_in_round >= ROUND_SIZE) {
		sorter->bytes_in_round = 0;
	} else {
		err = order_pop(&sorter->order, END_OF_TIME, &item);
		sorter->bytes_in_round += item.bytes.size;
	}
	rec->data = NULL;
	if (!err && item.bytes.data)
		*rec = header_view(sorter->header, item.bytes);
	return err;
}
