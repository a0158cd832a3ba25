#include "format/counters.h"

#include "base/hash.h"

struct counter_total {
	struct counter_key {
		u64 id;
		s64 tid; /* Each thread that inherits a counter has a total of its own. */
	} key;
	u64 value;
	u64 dropped; /* The part of `value` that dropped samples counted. */
	UT_hash_handle hh;
};

void counter_totals_release(struct counter_totals *totals)
{
	HASH_RELEASE(totals->table, free);
}

static struct counter_total *advance(struct counter_totals *totals, const struct record *rec,
				     const struct counters *counters, size_t i, u64 *delta)
{
	const u8 *counter = rec->data + i * counters->stride;
	const u64 value = load_u64(counter + counters->first_value, rec->swap);
	const struct counter_key key = {
		load_u64(counter + counters->first_id, rec->swap),
		attr_flag(&rec->event->attr, ATTR_INHERIT) ? sample_id_decode(rec).tid : 0,
	};
	struct counter_total *total;

	HASH_FIND(hh, totals->table, &key, sizeof(key), total);
	if (!total) {
		total = xmemdup(&(struct counter_total){ key }, sizeof(*total));
		HASH_ADD(hh, totals->table, key, sizeof(key), total);
	}
	*delta = value - total->value;
	total->value = value;
	return total;
}

u64 counter_advance(struct counter_totals *totals, const struct record *rec,
		    const struct counters *counters, size_t i, u64 *id)
{
	u64 delta;

	*id = advance(totals, rec, counters, i, &delta)->key.id;
	return delta;
}

void counters_rebase(struct counter_totals *totals, const struct record *rec, u8 *kept)
{
	const struct counters counters = record_counters(rec);

	for (size_t i = 0; counters.first_id && i < counters.count; i++) {
		u64 delta;
		struct counter_total *total = advance(totals, rec, &counters, i, &delta);

		if (kept)
			store_u64(kept + counters.first_value + i * counters.stride,
				  total->value - total->dropped, rec->swap);
		else
			total->dropped += delta;
	}
}

void counters_restart(struct counter_totals *totals)
{
	for (struct counter_total *total = totals->table; total; total = total->hh.next)
		total->dropped = total->value;
}
