/*
 * Call chains: the CALLCHAIN field of a sample, and CALLCHAIN_DEFERRED records
 * (include/uapi/linux/perf_event.h).
 *
 * A chain lists addresses from the innermost frame outwards. Markers among the addresses
 * say whether the frames after them are in the kernel or in user space.
 */
#pragma once

#include "format/record.h"

/* The markers are the topmost 4095 values. */
#define CONTEXT_LOWEST ((u64)-4095)
#define CONTEXT_HV ((u64)-32)
#define CONTEXT_KERNEL ((u64)-128)
#define CONTEXT_USER ((u64)-512)
#define CONTEXT_USER_DEFERRED ((u64)-640) /* A cookie follows this marker, not an address. */
#define CONTEXT_GUEST ((u64)-2048)
#define CONTEXT_GUEST_KERNEL ((u64)-2176)
#define CONTEXT_GUEST_USER ((u64)-2560)

struct callchain_cursor {
	const u8 *next, *end;
	bool swap;

	/* These describe the frame that callchain_next() has just found. */
	u64 ip;
	bool in_kernel;
	bool is_caller; /* `ip` is a return address: an earlier frame has the same context. */

	bool has_frame; /* A frame has been found since the last marker. */
};

/* `in_kernel` is the context of any frames before the first marker. */
static inline void callchain_begin(struct callchain_cursor *c, struct span chain, bool swap,
				   bool in_kernel)
{
	c->next = chain.data;
	c->end = chain.size ? chain.data + chain.size : chain.data;
	c->swap = swap;
	c->in_kernel = in_kernel;
	c->has_frame = false;
}

/* Moves to the next frame. Returns false at the end of the chain, or at its deferred part. */
static inline bool callchain_next(struct callchain_cursor *c)
{
	while (c->next < c->end) {
		c->ip = load_u64(c->next, c->swap);
		c->next += sizeof(u64);
		if (likely(c->ip < CONTEXT_LOWEST)) {
			c->is_caller = c->has_frame;
			return c->has_frame = true;
		}
		if (c->ip == CONTEXT_USER_DEFERRED)
			c->next = c->end;
		c->in_kernel = c->ip != CONTEXT_USER && c->ip != CONTEXT_GUEST_USER;
		c->has_frame = false;
	}
	return false;
}

static inline size_t callchain_count_user_frames(const struct record *sample, struct span chain)
{
	struct callchain_cursor c;
	size_t count = 0;

	callchain_begin(&c, chain, sample->swap, cpumode_is_kernel(record_cpumode(sample)));
	while (callchain_next(&c))
		count += !c.in_kernel;
	return count;
}

/* Returns the size of the part of a sample's chain that ends with its last kernel frame. */
static inline size_t callchain_kernel_size(const struct record *sample, struct span chain)
{
	struct callchain_cursor c;
	size_t size = 0;

	callchain_begin(&c, chain, sample->swap, cpumode_is_kernel(record_cpumode(sample)));
	while (callchain_next(&c) && c.in_kernel)
		size = c.next - chain.data;
	return size;
}

/* The marker and the cookie that end a chain whose user frames are deferred. */
#define DEFERRED_TAIL_SIZE (2 * sizeof(u64))

/* Returns true if the chain's user frames are in another record, the one that has `*cookie`. */
static inline bool callchain_is_deferred(struct span chain, bool swap, u64 *cookie)
{
	if (chain.size < DEFERRED_TAIL_SIZE ||
	    load_u64(chain.data + chain.size - DEFERRED_TAIL_SIZE, swap) != CONTEXT_USER_DEFERRED)
		return false;
	*cookie = load_u64(chain.data + chain.size - sizeof(u64), swap);
	return true;
}

/* Decodes a CALLCHAIN_DEFERRED record. */
must_check static inline struct error *deferred_callchain(const struct record *rec, u64 *cookie,
							  struct span *chain)
{
	struct cursor c = record_body(rec);

	*cookie = cursor_u64(&c);
	*chain = cursor_array(&c, cursor_u64(&c), sizeof(u64));
	return c.overrun ? record_error(rec, "callchain overruns its record") : NULL;
}
