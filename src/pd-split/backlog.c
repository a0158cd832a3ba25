#include "backlog.h"

#define MEMORY (2 * MIB)

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ 0 };
	order_init(&backlog->order, MEMORY);
	backlog->order.may_grow = true;
}

void backlog_release(struct backlog *backlog)
{
	order_release(&backlog->order);
	buffer_release(&backlog->rest);
}

must_check static struct error *push(struct backlog *backlog, u64 time, struct span records)
{
	backlog->nr_items++;
	return order_push(&backlog->order, time, records.data, records.size);
}

struct error *backlog_settle(struct backlog *backlog)
{
	const struct span samples = backlog->gathered;

	backlog->gathered.size = 0;
	return samples.size ? push(backlog, backlog->first_gathered, samples) : NULL;
}

struct error *backlog_add(struct backlog *backlog, const struct record *rec, bool may_gather)
{
	struct span *gathered = &backlog->gathered;
	struct error *err;

	if (may_gather && gathered->size && rec->data == gathered->data + gathered->size &&
	    rec->time >= backlog->last_gathered) {
		gathered->size += rec->size;
		backlog->last_gathered = rec->time;
		return NULL;
	}
	if ((err = backlog_settle(backlog)))
		return err;
	if (!may_gather)
		return push(backlog, rec->time, (struct span){ rec->data, rec->size });
	*gathered = (struct span){ rec->data, rec->size };
	backlog->first_gathered = backlog->last_gathered = rec->time;
	return NULL;
}

struct error *backlog_take(struct backlog *backlog, u64 limit, struct span *records)
{
	struct order_item item;
	struct error *err = order_pop(&backlog->order, limit, &item);

	*records = !err && item.bytes.data ? item.bytes : (struct span){ 0 };
	backlog->nr_items -= records->size > 0;
	return err;
}

struct error *backlog_put_back(struct backlog *backlog, u64 time, struct span records)
{
	/* The records are copied first, since a push may move them. */
	backlog->rest.size = 0;
	buffer_put(&backlog->rest, records.data, records.size);
	return push(backlog, time, buffer_span(&backlog->rest));
}
