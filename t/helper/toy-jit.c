/*
 * toy-jit fresh|reuse FUNCTIONS MILLISECONDS
 *
 * A JIT whose samples carry their own right answer: while a function runs, the
 * thread has that function's name. Like a JVM, it buffers its dump until exit
 * and grows its code area a page at a time. With "fresh" it then runs the first
 * function again; with "reuse" all functions have one address.
 */
#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"

extern const char spin_start[] __asm__("__start_toy_code"), spin_end[] __asm__("__stop_toy_code");

/* The "generated" code: it refers to nothing, so it runs wherever it is copied. */
__attribute__((section("toy_code"), used, no_sanitize("address", "undefined"),
	       no_stack_protector)) static void
spin(long count)
{
	while (count--)
		__asm__ volatile("");
}

static FILE *open_dump(size_t page)
{
	static char buffer[4 * MIB];
	const u32 header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };
	char path[32];
	FILE *dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump || setvbuf(dump, buffer, _IOFBF, sizeof(buffer)) ||
	    mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "%s", path);
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

static void compile(FILE *dump, char *code, const char *name)
{
	const size_t size = (uintptr_t)spin_end - (uintptr_t)spin_start;
	const struct {
		u32 type, size;
		u64 time;
		u32 pid, tid;
		u64 vma, address, code_size, index;
	} load = {
		.size = sizeof(load) + strlen(name) + 1 + size,
		.time = clock_now(CLOCK_MONOTONIC),
		.pid = getpid(),
		.tid = getpid(),
		.vma = (uintptr_t)code,
		.address = (uintptr_t)code,
		.code_size = size,
	};

	memcpy(code, spin_start, size);
	__builtin___clear_cache(code, code + size);
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, size, 1, dump);
}

static void run(char *code, const char *name, long milliseconds)
{
	s64 end = clock_now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * NSEC_PER_MSEC;

	prctl(PR_SET_NAME, name);
	while (clock_now(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long))code)(100000);
}

int main(int argc, char **argv)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	long count, milliseconds;
	bool reuse;
	FILE *dump;
	char *area;

	if (argc != 4)
		errx(2, "usage: toy-jit fresh|reuse FUNCTIONS MILLISECONDS");
	reuse = !strcmp(argv[1], "reuse");
	count = strtol(argv[2], NULL, 10);
	milliseconds = strtol(argv[3], NULL, 10);
	dump = open_dump(page);
	area = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < count; i++) {
		char *code = area + (reuse ? 0 : i * page), name[32];

		if (mprotect(code, page, PROT_READ | PROT_WRITE | PROT_EXEC))
			err(1, "mprotect");
		snprintf(name, sizeof(name), "toy_%ld", i);
		compile(dump, code, name);
		run(code, name, milliseconds);
	}
	if (!reuse)
		run(area, "toy_0", milliseconds);
	return fclose(dump);
}
