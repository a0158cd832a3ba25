/* Gives a frame its symbol, line and inlined calls. A binary is read when first needed. */
#pragma once

#include "session/session.h"

#define NAME_CACHE_BITS 13

/* A caller's frame is named by its call instruction, not by the address that it returns to. */
struct frame_name {
	const char *symbol; /* The demangled name, which is interned, or NULL. */
	u64 symbol_offset;
	const struct source_frames *source; /* This is NULL unless lines are wanted and known. */
	u32 priv; /* This starts as 0. The session's owner may keep a number here. */
};

/* Returns the number of functions in the frame: its symbol, and any that were inlined there. */
static inline size_t frame_nr_functions(const struct frame_name *name)
{
	return name->source ? name->source->count : 1;
}

/* Returns one of the frame's functions. The innermost has index 0, and the symbol comes last. */
static inline struct source_frame frame_function(const struct frame_name *name, size_t index)
{
	struct source_frame frame =
		name->source ? name->source->list[index] : (struct source_frame){ 0 };

	if (index + 1 == frame_nr_functions(name))
		frame.function = name->symbol;
	return frame;
}

struct cached_name {
	struct frame frame;
	u64 generation;
	struct frame_name name;
};

/* Does the work of frame_name(), without its cache. */
struct frame_name frame_look_up_name(struct session *session, const struct frame *frame);

/* The result is valid until the next call. A binary that cannot be found is reported once. */
static inline struct frame_name *frame_name(struct session *session, const struct frame *frame)
{
	struct cached_name *entry;
	const struct frame *known;

	if (unlikely(!session->name_cache))
		session->name_cache = xzalloc(sizeof(*entry) << NAME_CACHE_BITS);
	entry = &session->name_cache[hash_slot(frame->ip, NAME_CACHE_BITS)];
	known = &entry->frame;
	if (unlikely(known->ip != frame->ip || known->object != frame->object ||
		     known->offset != frame->offset || known->is_caller != frame->is_caller ||
		     entry->generation != session->name_generation))
		*entry = (struct cached_name){ *frame, session->name_generation,
					       frame_look_up_name(session, frame) };
	return &entry->name;
}

/* Returns the dso of the frame's binary, or NULL if it has no binary or that was not found. */
struct dso *frame_dso(struct session *session, const struct frame *frame);
