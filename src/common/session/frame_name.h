/* Gives a frame its symbol and its source line. A binary is read when a frame first needs it. */
#pragma once

#include "session/session.h"

#define NAME_CACHE_BITS 13

/* The strings are interned. */
struct frame_name {
	const char *symbol; /* The demangled name, or NULL. */
	u64 symbol_offset;
	const char *line; /* "FILE:LINE", or NULL. A caller's line is that of its call. */
};

struct cached_name {
	struct frame frame;
	u64 generation;
	struct frame_name name;
};

/* Does the work of frame_name(), without its cache. */
struct frame_name frame_look_up_name(struct session *session, const struct frame *frame);

/* The result is valid until the next call. A binary that cannot be found is reported once. */
static inline const struct frame_name *frame_name(struct session *session,
						  const struct frame *frame)
{
	struct cached_name *entry = &session->name_cache[hash_slot(frame->ip, NAME_CACHE_BITS)];
	const struct frame *known = &entry->frame;

	if (unlikely(known->ip != frame->ip || known->object != frame->object ||
		     known->offset != frame->offset || known->is_caller != frame->is_caller ||
		     entry->generation != session->name_generation))
		*entry = (struct cached_name){ *frame, session->name_generation,
					       frame_look_up_name(session, frame) };
	return &entry->name;
}

/* Returns "SYMBOL+0xOFFSET", interned, which perf shows for a symbol that has no source line. */
const char *frame_symbol_and_offset(struct session *session, const struct frame_name *name);
