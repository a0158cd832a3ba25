/*
 * An error is a value. NULL is success; anything else belongs to the caller,
 * who returns it or frees it. The tool prints it once:
 *
 *	pd-cat: a.data: offset 0x1f40: SAMPLE: callchain overruns its record
 */
#pragma once

#include "base/types.h"

/* The first three are exit statuses. The others end the tool by a signal. */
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
	char *name; /* of the input, or NULL */
	u64 offset; /* in the input, or NO_OFFSET */
	char *cause;
};

must_check struct error *error_new(enum error_kind kind, const char *format, ...) printf_like(2, 3);

/* Frees the error in `slot`. This takes an address so that a call's result cannot be passed. */
void error_clear(struct error **slot);
#define auto_error on_scope_exit(error_clear)

/* Adds "; " and more text to the cause. */
void error_append(struct error *err, const char *format, ...) printf_like(2, 3);

/* A failed system call: the text, then what errno says. */
must_check struct error *error_errno(const char *format, ...) printf_like(1, 2);

/* Says where `err` happened, unless it knows already. Passes NULL through. */
must_check struct error *error_at(struct error *err, const char *name, u64 offset);

/* Of two outcomes, returns the first failure and frees the other. */
must_check struct error *error_first(struct error *first, struct error *second);

/* The whole message. The caller frees it. */
char *error_text(const struct error *err);

/* Moves the error out of `slot`. */
must_check static inline struct error *error_take(struct error **slot)
{
	struct error *err = *slot;

	*slot = NULL;
	return err;
}
