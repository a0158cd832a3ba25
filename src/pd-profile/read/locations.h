/* Turns a session's frames into the profile's locations. */
#pragma once

#include "pd-profile/profile.h"

#define LOCATION_CACHE_BITS 13

/* The locations of recent frames. One thread uses a cache, for one session after another. */
struct location_cache {
	struct profile *profile;
	struct session *session;
	struct object_file *files;    /* The code_file of each of the session's objects. */
	struct dso_location *in_dsos; /* These are kept from one session to the next. */
	u64 name_generation;	      /* The session's generation when `generation` last changed. */
	u64 generation;		      /* An entry is stale if it has an earlier generation. */
	struct cached_location {
		const struct mapped_object *object;
		u64 offset, generation;
		const struct location *location;
	} entries[1 << LOCATION_CACHE_BITS];
};

/* The location of an address in a dso, which is the same for every capture. */
struct dso_location {
	struct dso_location_key {
		const struct dso *dso;
		const struct code_file *file;
		u64 offset, is_caller;
	} key;
	const struct location *location;
	UT_hash_handle hh;
};

/* Empties the cache. Call this before each session, and with NULL after the last. */
void location_cache_reset(struct location_cache *cache, struct session *session);

/* Does the work of location_of(), without its cache. */
const struct location *location_look_up(struct location_cache *cache, const struct frame *frame);

static inline const struct location *location_of(struct location_cache *cache,
						 const struct frame *frame)
{
	const u64 offset = frame->offset << 1 | frame->is_caller;
	struct cached_location *entry =
		&cache->entries[hash_slot((uintptr_t)frame->object + offset, LOCATION_CACHE_BITS)];

	if (unlikely(entry->object != frame->object || entry->offset != offset ||
		     entry->generation != cache->generation))
		*entry = (struct cached_location){ frame->object, offset, cache->generation,
						   location_look_up(cache, frame) };
	return entry->location;
}

/* Returns a location that stands for no code, such as a guest's name. */
const struct location *location_of_text(struct profile *profile, const char *text);

bool object_is_jit(const struct mapped_object *object);

/* Frees the profile's locations, and the functions and files that they point to. */
void locations_release(struct profile *profile);
