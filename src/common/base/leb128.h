/* Reads the variable-length integers of DWARF and Go. They give 0 after an overrun. */
#pragma once

#include "base/cursor.h"

static inline u8 cursor_u8(struct cursor *c)
{
	const u8 *byte = cursor_bytes(c, 1);

	return byte ? *byte : 0;
}

static inline u64 cursor_leb128(struct cursor *c, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		const u8 byte = cursor_u8(c);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) && shift < 57 ? value - BIT(shift + 7) : value;
	}
	cursor_fail(c);
	return 0;
}

static inline u64 cursor_uleb128(struct cursor *c)
{
	return cursor_leb128(c, false);
}

/* The result is in two's complement, so that arithmetic on it may wrap around. */
static inline u64 cursor_sleb128(struct cursor *c)
{
	return cursor_leb128(c, true);
}
