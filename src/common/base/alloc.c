#include "base/alloc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

void out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(ERROR_SYSTEM);
}

void *allocated(void *pointer)
{
	if (!pointer)
		out_of_memory();
	return pointer;
}

void *xzalloc(size_t size)
{
	return allocated(calloc(1, MAX(size, 1)));
}

void *xresize(void *array, size_t count, size_t size)
{
	return allocated(reallocarray(array, MAX(count, 1), size));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xresize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *string)
{
	return allocated(strdup(string));
}

char *xvasprintf(const char *format, va_list args)
{
	char *string;

	if (vasprintf(&string, format, args) < 0)
		out_of_memory();
	return string;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	string = xvasprintf(format, args);
	va_end(args);
	return string;
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is not stored: it doubles whenever the count is a power of two. */
	bool full = !(count & (count - 1));

	return full ? xresize(array, 2 * count, size) : array;
}
