#include "base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

#define HUGE_PAGE_SIZE (2 * MIB)

/* malloc takes no block of 32 MiB or more from its heap. */
#define HUGE_HEAP_SIZE (30 * MIB)

/* A block of this size gets huge pages of its own. */
static _Thread_local size_t min_huge_block = HUGE_PAGE_SIZE;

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
	if (size >= HUGE_PAGE_SIZE)
		return memset(xresize(NULL, size, 1), 0, size);
	return allocated(calloc(1, MAX(size, 1)));
}

/* Faulting a large table in by small pages costs more than filling it. */
static void *allocate_in_huge_pages(size_t size)
{
	void *block = aligned_alloc(HUGE_PAGE_SIZE, size);

	if (block)
		madvise(block, size, MADV_HUGEPAGE);
	return block;
}

void use_huge_heap(void)
{
	static u8 *skipped; /* The heap's part before its first huge page stays unused. */
	size_t gap;

	if (skipped)
		return;
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_SIZE);
	mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_SIZE + MIB);
	skipped = allocated(malloc(HUGE_HEAP_SIZE));
	gap = HUGE_PAGE_SIZE - (uintptr_t)skipped % HUGE_PAGE_SIZE;
	madvise(skipped + gap, HUGE_HEAP_SIZE - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	skipped = xresize(skipped, gap, 1);
	mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE_SIZE);
	min_huge_block = HUGE_HEAP_SIZE / 2;
}

void *try_resize(void *array, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(MAX(count, 1), size, &total) || total > PTRDIFF_MAX)
		return NULL;
	if (!array && total >= min_huge_block)
		return allocate_in_huge_pages(align_up(total, HUGE_PAGE_SIZE));
	return realloc(array, total);
}

void *xresize(void *array, size_t count, size_t size)
{
	return allocated(try_resize(array, count, size));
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
	return FORMAT_VARARGS(format);
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is not stored: it doubles whenever the count is a power of two. */
	bool full = !(count & (count - 1));

	return full ? xresize(array, 2 * count, size) : array;
}
