/* Scaling a 64-bit number without 128-bit integers, which some machines lack. */
#pragma once

#include "base/types.h"

/* Returns the low 64 bits of value * multiplier / divisor, rounded down. */
static inline u64 multiply_divide(u64 value, u64 multiplier, u64 divisor)
{
	const u64 whole = value / divisor * multiplier, part = value % divisor;
	u64 quotient = 0, remainder = 0, product;

	if (likely(!__builtin_mul_overflow(part, multiplier, &product)))
		return whole + product / divisor;

	/* Multiply `part` bit by bit, holding the product as a quotient and a remainder. */
	for (int bit = 63; bit >= 0; bit--) {
		const u64 terms[] = { remainder, multiplier >> bit & 1 ? part : 0 };

		quotient *= 2;
		for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
			bool carries = remainder >= divisor - terms[i];

			remainder += terms[i] - (carries ? divisor : 0);
			quotient += carries;
		}
	}
	return whole + quotient;
}
