#include "rebase.h"

#include "base/hash.h"

struct counter_key {
	u64 id;
	s64 tid; /* threads that inherit a counter each have a total of their own */
};

struct running_total {
	struct counter_key key;
	u64 previous, dropped;
	UT_hash_handle hh;
};

void rebaser_release(struct rebaser *rebaser)
{
	HASH_RELEASE(rebaser->totals, free);
}

static struct running_total *total_for(struct rebaser *rebaser, const struct counter_key *key)
{
	struct running_total *total;

	HASH_FIND(hh, rebaser->totals, key, sizeof(*key), total);
	if (!total) {
		total = xzalloc(sizeof(*total));
		total->key = *key;
		HASH_ADD(hh, rebaser->totals, key, sizeof(*key), total);
	}
	return total;
}

/* One counter's samples come from one buffer, so they arrive in order. */
void rebase_counters(struct rebaser *rebaser, const struct record *rec, u8 *kept)
{
	const struct counters counters = record_counters(rec);
	struct counter_key key;

	memset(&key, 0, sizeof(key));
	if (attr_flag(&rec->event->attr, ATTR_INHERIT))
		key.tid = sample_id_decode(rec).tid;
	for (size_t i = 0; counters.first_id && i < counters.count; i++) {
		size_t value_at = counters.first_value + i * counters.stride;
		u64 value = load_u64(rec->data + value_at, rec->swap);
		struct running_total *total;

		key.id = load_u64(rec->data + counters.first_id + i * counters.stride, rec->swap);
		total = total_for(rebaser, &key);
		if (kept)
			store_u64(kept + value_at, value - total->dropped, rec->swap);
		else
			total->dropped += value - total->previous;
		total->previous = value;
	}
}
