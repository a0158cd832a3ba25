#include "base/buffer.h"

#include "base/alloc.h"

void buffer_release(struct buffer *b)
{
	free(b->data);
	*b = (struct buffer){ .swap = b->swap };
}

bool buffer_try_reserve(struct buffer *b, size_t size)
{
	size_t capacity = MAX(b->size + size, 2 * b->capacity);
	u8 *data;

	if (b->data && size <= b->capacity - b->size)
		return true;
	if (size > SIZE_MAX / 2 - b->size || !(data = try_resize(b->data, capacity, 1)))
		return false;
	b->data = data;
	b->capacity = capacity;
	return true;
}

void buffer_grow(struct buffer *b, size_t size)
{
	if (!buffer_try_reserve(b, size))
		out_of_memory();
}

void buffer_put_text(struct buffer *b, const char *text, size_t length, size_t alignment)
{
	const size_t size = align_up(length + 1, alignment);

	memset(mempcpy(buffer_extend(b, size), text, length), 0, size - length);
}

void buffer_printf(struct buffer *b, const char *format, ...)
{
	auto_free char *text = FORMAT_VARARGS(format);

	buffer_put(b, text, strlen(text));
}

void buffer_consume(struct buffer *b, size_t size)
{
	if (!size)
		return;
	b->size -= size;
	memmove(b->data, b->data + size, b->size);
}
