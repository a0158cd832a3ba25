#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                              \
	do {                                         \
		struct error *err_ = (call);         \
		if (err_)                            \
			fail_msg("%s", err_->cause); \
	} while (0)

/* A seeded sequence (xorshift), the same on every machine. */
static inline u64 next_random(u64 *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	return *state ^= *state << 17;
}
