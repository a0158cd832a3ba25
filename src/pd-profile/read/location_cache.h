/* Remembers the location of each frame, so that an address is named once for all captures. */
#pragma once

#include "pd-profile/profile.h"

/* The locations in one binary, or in other code, by offset. The table is open and never full. */
struct code_locations {
	struct code_locations_key {
		const struct dso
			*dso; /* This is NULL unless other captures may share the binary. */
		const struct code_file *file;
		const struct mapped_object *object; /* This is NULL if there is a dso. */
	} key;
	u64 offset_mask; /* This is 0 if all of the code has one location. */
	struct known_location {
		u64 place;
		const struct location *location; /* This is NULL in a free slot. */
	} * slots;
	unsigned int bits;
	size_t count;
	UT_hash_handle hh;
};

/* One thread uses a cache, for one session after another. Each object's `priv` is its table. */
struct location_cache {
	struct profile *profile;
	struct session *session;
	struct code_locations *of_session, *of_dsos; /* The latter outlive the session. */
	struct code_locations *unmapped;
	u64 name_generation; /* The session's generation when its tables were last dropped. */
};

/* Drops what depends on the session. Call this as each starts, and with NULL before it ends. */
void location_cache_reset(struct location_cache *cache, struct session *session);
void location_cache_release(struct location_cache *cache);

static inline u64 place_of(const struct code_locations *code, const struct frame *frame)
{
	return (frame->offset << 1 | frame->is_caller) & code->offset_mask;
}

/* Returns the slot that has the place, or else the free one where it belongs. */
static inline struct known_location *slot_of(const struct code_locations *code, u64 place)
{
	size_t at = hash_slot(place, code->bits);

	while (unlikely(code->slots[at].place != place) && code->slots[at].location)
		at = (at + 1) & (BIT(code->bits) - 1);
	return &code->slots[at];
}

/* Does the work of location_of() for a frame that may be new. */
const struct location *location_cache_add(struct location_cache *cache, const struct frame *frame);

static inline const struct location *location_of(struct location_cache *cache,
						 const struct frame *frame)
{
	const struct code_locations *code = frame->object ? frame->object->priv : cache->unmapped;
	const struct location *known =
		likely(code) ? slot_of(code, place_of(code, frame))->location : NULL;

	return likely(known) ? known : location_cache_add(cache, frame);
}
