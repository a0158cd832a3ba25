/*
 * toy-jit MODE FUNCTIONS MILLISECONDS [PREFIX]
 *
 * A JIT whose samples carry their own right answer: while a function runs, the
 * thread has that function's name, PREFIX_N. Like a JVM, it buffers its dump
 * until exit and grows its code area a page at a time. The modes:
 *
 *	fresh	each function has a new address; at the end, the first runs again
 *	dense	they lie end to end in an area that is mapped once, and one in a hundred runs
 *	reuse	all have one address
 *	move	each is compiled at one address, and moved to another before it runs
 *	map	as fresh, but with a perf map instead of a dump
 *	fork	after the first, parent and child each reuse its address, and share the dump
 *	daemon	as fresh, but after the first the parent exits and a child goes on
 *	prefork	after the first, parent and child run it
 *
 * Under the harness's held_until, it waits before it flushes its dump and exits.
 */
#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/clock.h"

extern const char spin_start[] __asm__("__start_toy_code"), spin_end[] __asm__("__stop_toy_code");

#define CODE_SIZE ((uintptr_t)spin_end - (uintptr_t)spin_start)
#define HOLD_FD 9

struct prefix {
	u32 type, size;
	u64 time;
	u32 pid, tid;
};

static const char *mode, *name_prefix = "toy";
static char name[32];
static size_t page;
static FILE *out;

/* The "generated" code: it refers to nothing, so it runs wherever it is copied. */
__attribute__((section("toy_code"), used, no_sanitize("address", "undefined"),
	       no_stack_protector)) static void
spin(long count)
{
	while (count--)
		__asm__ volatile("");
}

static bool in_mode(const char *wanted)
{
	return !strcmp(mode, wanted);
}

static void open_output(void)
{
	static char buffer[4 * MIB];
	u32 header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };
	char path[32];
	s64 now;

	snprintf(path, sizeof(path), in_mode("map") ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
	out = fopen(path, "w+");
	if (!out || setvbuf(out, buffer, _IOFBF, sizeof(buffer)))
		err(1, "%s", path);
	if (in_mode("map"))
		return;
	if (mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
		err(1, "%s", path);
	now = clock_now(CLOCK_MONOTONIC);
	memcpy(&header[6], &now, sizeof(now));
	fwrite(header, sizeof(header), 1, out);
}

static void put_record(u32 type, const u64 *fields, size_t count, size_t more)
{
	const struct prefix prefix = { type, sizeof(prefix) + count * sizeof(u64) + more,
				       clock_now(CLOCK_MONOTONIC), getpid(), getpid() };

	fwrite(&prefix, sizeof(prefix), 1, out);
	fwrite(fields, sizeof(u64), count, out);
}

static void place(char *code)
{
	if (!in_mode("dense") && mprotect(code, page, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	memcpy(code, spin_start, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
}

static void compile(char *code, long number)
{
	const u64 address = (uintptr_t)code;

	place(code);
	snprintf(name, sizeof(name), "%s_%ld", name_prefix, number);
	if (in_mode("map")) {
		fprintf(out, "%" PRIx64 " %" PRIxPTR " %s\n", address, CODE_SIZE, name);
		return;
	}
	put_record(0, (u64[]){ address, address, CODE_SIZE, number }, 4,
		   strlen(name) + 1 + CODE_SIZE);
	fwrite(name, strlen(name) + 1, 1, out);
	fwrite(code, CODE_SIZE, 1, out);
}

static char *move(const char *from, char *to)
{
	place(to);
	put_record(1, (u64[]){ (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, CODE_SIZE, 0 }, 5, 0);
	return to;
}

static void run(char *code, long milliseconds)
{
	s64 now = clock_now(CLOCK_THREAD_CPUTIME_ID);

	prctl(PR_SET_NAME, name);
	for (s64 left = milliseconds * NSEC_PER_MSEC; left > 0;) {
		const s64 before = now;

		((void (*)(long))code)(100000);
		now = clock_now(CLOCK_THREAD_CPUTIME_ID);
		/* A pause of a virtual machine can count as CPU time, but it gives no samples. */
		left -= MIN(now - before, NSEC_PER_MSEC);
	}
}

static void await_release(void)
{
	char byte;

	if (getenv("HELD") && read(HOLD_FD, &byte, 1) < 0)
		err(1, "descriptor %d", HOLD_FD);
}

/* With "fork" the buffer is not flushed first, so both processes write what it holds. */
static void split(void)
{
	if (!in_mode("fork"))
		fflush(out);
	if (!fork())
		name_prefix = "child";
	else if (in_mode("daemon"))
		_exit(0);
}

int main(int argc, char **argv)
{
	long count, milliseconds;
	char *area, first[sizeof(name)] = "";
	bool is_fresh;

	if (argc < 4)
		errx(2, "usage: toy-jit MODE FUNCTIONS MILLISECONDS [PREFIX]");
	mode = argv[1];
	count = strtol(argv[2], NULL, 10);
	milliseconds = strtol(argv[3], NULL, 10);
	if (argc > 4)
		name_prefix = argv[4];
	is_fresh = in_mode("fresh") || in_mode("map") || in_mode("daemon");
	page = sysconf(_SC_PAGESIZE);
	open_output();
	area = mmap(NULL, (count + 1) * page,
		    in_mode("dense") ? PROT_READ | PROT_WRITE | PROT_EXEC : PROT_NONE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < count; i++) {
		char *code = area + i * (is_fresh ? page : in_mode("dense") ? CODE_SIZE : 0);

		compile(code, i);
		if (in_mode("move"))
			code = move(code, area + (i + 1) * page);
		if (!i)
			memcpy(first, name, sizeof(name));
		if (!i && (in_mode("fork") || in_mode("daemon") || in_mode("prefork")))
			split();
		if (i % 100 == 0 || !in_mode("dense"))
			run(code, milliseconds);
	}
	memcpy(name, first, sizeof(name));
	if (is_fresh)
		run(area, milliseconds);
	await_release();
	if (fclose(out))
		err(1, "write");
	wait(NULL);
	return 0;
}
