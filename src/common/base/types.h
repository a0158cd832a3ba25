/* Integer types and small macros that every layer uses. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/types.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define NSEC_PER_MSEC INT64_C(1000000)
#define NSEC_PER_SEC INT64_C(1000000000)

#define BIT(n) (UINT64_C(1) << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Yields -1, 0 or 1, as qsort() expects. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Returns the first `index` below `count` where `is_before` is false, or `count`, by bisection. */
#define BISECT(index, count, is_before)                          \
	({                                                       \
		size_t low_ = 0;                                 \
		for (size_t high_ = (count); low_ < high_;) {    \
			const size_t index = (low_ + high_) / 2; \
			if (is_before)                           \
				low_ = index + 1;                \
			else                                     \
				high_ = index;                   \
		}                                                \
		low_;                                            \
	})

#define force_inline inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#ifndef must_check
#define must_check __attribute__((warn_unused_result))
#endif
#define printf_like(string, first) __attribute__((format(printf, string, first)))
#define on_scope_exit(function) __attribute__((cleanup(function)))

static inline int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static inline u64 align_up(u64 value, u64 alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

static inline u64 align_down(u64 value, u64 alignment)
{
	return value - value % alignment;
}

/* Returns how far apart two times are, in either order. */
static inline u64 distance(u64 a, u64 b)
{
	return MIN(a - b, b - a);
}
