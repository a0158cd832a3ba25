#include "location_cache.h"

#include "locations.h"

static void code_locations_free(struct code_locations *code)
{
	free(code->slots);
	free(code);
}

void location_cache_reset(struct location_cache *cache, struct session *session)
{
	for (struct mapped_object *object = cache->session ? cache->session->objects : NULL; object;
	     object = object->hh.next)
		object->priv = NULL;
	HASH_RELEASE(cache->of_session, code_locations_free);
	cache->unmapped = NULL;
	cache->session = session;
	cache->name_generation = session ? session->name_generation : 0;
}

void location_cache_release(struct location_cache *cache)
{
	HASH_RELEASE(cache->of_dsos, code_locations_free);
}

/* Doubles the table, or makes the first. At most half of its slots are ever in use. */
static void grow(struct code_locations *code)
{
	auto_free struct known_location *old = code->slots;
	const size_t nr_old = old ? BIT(code->bits) : 0;

	code->slots = xzalloc(sizeof(*old) << ++code->bits);
	for (size_t i = 0; i < nr_old; i++)
		if (old[i].location)
			*slot_of(code, old[i].place) = old[i];
}

static struct code_locations *findnew_code(struct location_cache *cache, const struct frame *frame)
{
	struct code_locations_key key = { .file = code_file_of(cache->profile, cache->session,
							       frame->object) };
	struct code_locations *code;

	if (cache->session->dsos->searches_once && *key.file->key.build_id)
		key.dso = frame_dso(cache->session, frame);
	key.object = key.dso ? NULL : frame->object;
	code = key.dso ? HASH_FINDNEW(cache->of_dsos, key, &key, sizeof(key)) :
			 HASH_FINDNEW(cache->of_session, key, &key, sizeof(key));
	if (!code->slots)
		grow(code);
	code->offset_mask = frame->object && frame->object->binary ? UINT64_MAX : 0;
	return code;
}

const struct location *location_cache_add(struct location_cache *cache, const struct frame *frame)
{
	struct code_locations *code = frame->object ? frame->object->priv : cache->unmapped;
	struct known_location *slot;
	const struct location *location;

	if (!code && frame->object)
		code = frame->object->priv = findnew_code(cache, frame);
	else if (!code)
		code = cache->unmapped = findnew_code(cache, frame);
	slot = slot_of(code, place_of(code, frame));
	if (slot->location)
		return slot->location;
	location = location_of_frame(cache->profile, cache->session, code->key.file, frame);
	*slot = (struct known_location){ place_of(code, frame), location };
	if (++code->count > BIT(code->bits) / 2)
		grow(code);
	return location;
}
