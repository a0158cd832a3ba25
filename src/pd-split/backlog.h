/*
 * The records that wait for a later piece, by time. With short pieces nearly every sample waits,
 * so adjacent samples that are in order are gathered into one item, which has the first one's time.
 */
#pragma once

#include "format/record.h"
#include "stream/order.h"

struct backlog {
	struct order order;
	u64 nr_items;
	struct span gathered; /* Samples in the reader's buffer, which are no item yet. */
	u64 first_gathered, last_gathered;
	struct buffer rest;
};

void backlog_init(struct backlog *backlog);
void backlog_release(struct backlog *backlog);

/* If `may_gather`, the record must stay valid until backlog_settle(). */
must_check struct error *backlog_add(struct backlog *backlog, const struct record *rec,
				     bool may_gather);
must_check struct error *backlog_settle(struct backlog *backlog);

/* Takes the earliest item, as order_pop() does. `records` is empty if none is due. */
must_check struct error *backlog_take(struct backlog *backlog, u64 limit, struct span *records);

/* Returns the end of the item just taken to the backlog. `time` is that of its first record. */
must_check struct error *backlog_put_back(struct backlog *backlog, u64 time, struct span records);
