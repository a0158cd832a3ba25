/* A growing array of bytes. A zeroed struct is an empty buffer. */
#pragma once

#include "base/cursor.h"

struct buffer {
	u8 *data;
	size_t size;
	size_t capacity;
	bool swap; /* Integers are written byte-swapped. */
};

void buffer_release(struct buffer *b);

#define auto_buffer on_scope_exit(buffer_release)

void buffer_grow(struct buffer *b, size_t size);

/* Makes room for `size` more bytes and returns it. Pointers into the buffer go stale. */
static inline u8 *buffer_reserve(struct buffer *b, size_t size)
{
	if (unlikely(!b->data || size > b->capacity - b->size))
		buffer_grow(b, size);
	return b->data + b->size;
}

/* Makes room for `size` more bytes. Returns false if memory runs out. */
must_check bool buffer_try_reserve(struct buffer *b, size_t size);

/* Adds `size` bytes, and returns them to be filled in. */
static inline u8 *buffer_extend(struct buffer *b, size_t size)
{
	u8 *room = buffer_reserve(b, size);

	b->size += size;
	return room;
}

static inline void buffer_put(struct buffer *b, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_extend(b, size), data, size);
}

static inline void buffer_put_zeros(struct buffer *b, size_t size)
{
	memset(buffer_extend(b, size), 0, size);
}

static inline void buffer_put_u16(struct buffer *b, u16 value)
{
	store_u16(buffer_extend(b, sizeof(value)), value, b->swap);
}

static inline void buffer_put_u32(struct buffer *b, u32 value)
{
	store_u32(buffer_extend(b, sizeof(value)), value, b->swap);
}

static inline void buffer_put_u64(struct buffer *b, u64 value)
{
	store_u64(buffer_extend(b, sizeof(value)), value, b->swap);
}

/* Puts `length` bytes of text, then NULs, at least one, up to a multiple of `alignment`. */
void buffer_put_text(struct buffer *b, const char *text, size_t length, size_t alignment);

/* Appends formatted text without its NUL. */
void buffer_printf(struct buffer *b, const char *format, ...) printf_like(2, 3);

/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *b, size_t size);

static inline struct span buffer_span(const struct buffer *b)
{
	return (struct span){ b->data, b->size };
}

static inline struct cursor buffer_cursor(const struct buffer *b)
{
	return cursor_over(b->data, b->size, b->swap);
}
