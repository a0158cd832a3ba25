/*
 * An error is a value. NULL is success; anything else belongs to the caller,
 * who returns it or frees it. The tool prints it once:
 *
 *	pd-cat: a.data: offset 0x1f40: SAMPLE: callchain overruns its record
 */
#pragma once

#include "base/types.h"

/* Kinds 2 to 4 are exit statuses. The later kinds end the tool by a signal. */
enum error_kind {
	ERROR_USAGE = 2,
	ERROR_INPUT = 3,
	ERROR_SYSTEM = 4,
	ERROR_STOPPED,
	ERROR_READER_GONE,
};

#define NO_OFFSET UINT64_MAX

struct error {
	enum error_kind kind;
	char *name; /* The input's name, or NULL. */
	u64 offset; /* The offset in the input, or NO_OFFSET. */
	char *cause;
};

must_check struct error *error_new(enum error_kind kind, const char *format, ...) printf_like(2, 3);

/* Returns an ERROR_INPUT at `offset` in the input `name`, which may be NULL. */
must_check struct error *error_input_at(const char *name, u64 offset, const char *format, ...)
	printf_like(3, 4);

/* Frees the error in `slot`. This takes an address so that a call's result cannot be passed. */
void error_clear(struct error **slot);

/* The check is inline, since most scopes end without an error. */
static inline void error_clear_if_set(struct error **slot)
{
	if (unlikely(*slot))
		error_clear(slot);
}

#define auto_error on_scope_exit(error_clear_if_set)

/* Adds "; " and more text to the cause. */
void error_append(struct error *err, const char *format, ...) printf_like(2, 3);

/* Returns an error for a failed system call: the text, then errno's description. */
must_check struct error *error_errno(const char *format, ...) printf_like(1, 2);

/* Gives an ERROR_INPUT the name and offset that it lacks. Returns `err`, which may be NULL. */
must_check struct error *error_at(struct error *err, const char *name, u64 offset);

/* Returns `first` if it is an error, freeing `second`; otherwise returns `second`. */
must_check struct error *error_first(struct error *first, struct error *second);

/* Returns the whole message, which the caller frees. */
char *error_text(const struct error *err);

must_check static inline struct error *error_take(struct error **slot)
{
	struct error *err = *slot;

	*slot = NULL;
	return err;
}
