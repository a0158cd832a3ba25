/*
 * Allocation that does not return on failure: the tool ends with status 4.
 * A size that comes from the input is checked before it gets here.
 */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/types.h"

void out_of_memory(void) __attribute__((noreturn));

/* Returns `pointer`, which a library allocated, or ends the tool if it is NULL. */
void *allocated(void *pointer) __attribute__((returns_nonnull));

void *xzalloc(size_t size) __attribute__((returns_nonnull));
void *xresize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) printf_like(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) printf_like(1, 0);

/* Formats the enclosing function's "..." arguments, which follow `format`, as xasprintf() does. */
#define FORMAT_VARARGS(format)                     \
	({                                         \
		va_list args_;                     \
		char *text_;                       \
		va_start(args_, format);           \
		text_ = xvasprintf(format, args_); \
		va_end(args_);                     \
		text_;                             \
	})

/* Resizes like xresize(), but returns NULL and keeps `array` if memory runs out. */
void *try_resize(void *array, size_t count, size_t size);

/*
 * Puts the main thread's next allocations in huge pages, and keeps freed memory for reuse. That
 * pays if a tool fills many tables, as naming does, and costs up to a few MiB.
 */
void use_huge_heap(void);

/* Makes room for element number `count` of an array that only ever grows through here. */
void *array_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define ARRAY_APPEND(array, count, element)                               \
	do {                                                              \
		(array) = array_grow((array), (count), sizeof(*(array))); \
		(array)[(count)++] = (element);                           \
	} while (0)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

#define auto_free on_scope_exit(free_indirect)
