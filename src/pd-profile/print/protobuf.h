/* Writes the wire format of protocol buffers. */
#pragma once

#include "base/buffer.h"

#define WIRE_VARINT 0
#define WIRE_BYTES 2

static inline void pb_put_varint(struct buffer *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*buffer_extend(out, 1) = (u8)(value | 0x80);
	*buffer_extend(out, 1) = (u8)value;
}

/* A field that is zero is left out, which means the same. */
static inline void pb_put_number(struct buffer *out, unsigned int field, u64 value)
{
	if (value) {
		pb_put_varint(out, field << 3 | WIRE_VARINT);
		pb_put_varint(out, value);
	}
}

static inline void pb_put_bytes(struct buffer *out, unsigned int field, const void *data,
				size_t size)
{
	pb_put_varint(out, field << 3 | WIRE_BYTES);
	pb_put_varint(out, size);
	buffer_put(out, data, size);
}

/* Puts a message or a packed list, and empties its buffer for the next one. */
static inline void pb_put_nested(struct buffer *out, unsigned int field, struct buffer *nested)
{
	pb_put_bytes(out, field, nested->data, nested->size);
	nested->size = 0;
}
