/*
 * Runs through stacks that are hard to unwind: recursion, callbacks, signal handlers, alloca, a
 * realigned frame, the vdso, a thread, and calls that never return.
 *
 *	hard-stacks ROUNDS		runs, for perf to sample it
 *	hard-stacks SAMPLES FILE	samples itself
 *
 * FILE gets each sample's registers, its stack and its backtrace(), for t/lib/stacks.py.
 */
// NOLINTBEGIN(misc-no-recursion,performance-no-int-to-ptr)
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define NR_REGS 33
#define MAX_FRAMES 128
#define COPY_SIZE 32768

/* Work after a call keeps the compiler from making the call a jump. */
static volatile unsigned int sink;

static volatile long samples_left, has_fired;
static sigjmp_buf escape, give_up_sample;
static char *stack_top;
static int output;

KEEP static void leaf(void)
{
	for (int i = 0; i < 300; i++)
		sink += i;
}

KEEP static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	sink++;
}

KEEP static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEEP static void sort(void)
{
	char words[][4] = { "e", "b", "h", "a", "g", "c", "f", "d" };

	qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	sink += *words[0];
}

KEEP static void allocate(size_t size)
{
	volatile char *bytes = alloca(size);

	bytes[0] = 1;
	leaf();
	sink += bytes[0];
}

KEEP static void realign(size_t size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *bytes = alloca(size);

	aligned[0] = bytes[0] = 1;
	leaf();
	sink += aligned[0] + bytes[0];
}

KEEP static void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 10; i++)
		sink += clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void handler(int signal)
{
	leaf();
	sink += signal;
}

KEEP static void interrupt(void)
{
	sink += raise(SIGUSR1);
}

KEEP __attribute__((noreturn)) static void never_return(void)
{
	leaf();
	siglongjmp(escape, 1);
}

KEEP static void end_with_call(void)
{
	sink++;
	never_return();
}

KEEP static void run_round(void)
{
	recurse(5);
	sort();
	allocate(100 + sink % 100);
	realign(100 + sink % 100);
	read_clock();
	interrupt();
	if (!sigsetjmp(escape, 0))
		end_with_call();
}

KEEP static void *run_rounds(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		run_round();
	return NULL;
}

/* Stores the registers under perf's numbers, and returns the stack pointer. */
static uintptr_t read_registers(const mcontext_t *context, uint64_t *regs)
{
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
				     REG_RDI, REG_RBP, REG_RSP, REG_RIP };

	for (int i = 0; i < 9; i++)
		regs[i] = context->gregs[order[i]];
	for (int i = 0; i < 8; i++)
		regs[16 + i] = context->gregs[REG_R8 + i];
	return regs[7];
#elif defined(__i386__)
	static const int order[] = { REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI,
				     REG_EDI, REG_EBP, REG_ESP, REG_EIP };

	for (int i = 0; i < 9; i++)
		regs[i] = (uint32_t)context->gregs[order[i]];
	return regs[7];
#elif defined(__aarch64__)
	memcpy(regs, context->regs, sizeof(context->regs));
	regs[32] = context->pc;
	return regs[31] = context->sp;
#else
	abort();
#endif
}

static void put(const void *bytes, size_t size)
{
	if (write(output, bytes, size) != (ssize_t)size)
		abort();
}

/* libgcc follows gcc's tables to a wild address at the end of a function that realigns. */
static void on_fault(int signal)
{
	siglongjmp(give_up_sample, signal);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
	struct {
		uint64_t regs[NR_REGS], nr_frames, frames[MAX_FRAMES], size;
	} sample = { { 0 } };
	const char *sp = (char *)read_registers(&((ucontext_t *)context)->uc_mcontext, sample.regs);
	void *frames[MAX_FRAMES];

	has_fired = 1;
	if (sigsetjmp(give_up_sample, 1))
		return;
	sample.nr_frames = backtrace(frames, MAX_FRAMES);
	for (size_t i = 0; i < sample.nr_frames; i++)
		sample.frames[i] = (uintptr_t)frames[i];
	sample.size = (stack_top - sp < COPY_SIZE ? stack_top - sp : COPY_SIZE) & ~7;
	put(&sample, sizeof(sample));
	put(sp, sample.size);
	samples_left--;
}

/* Prints the mappings, and saves the vdso as the file vdso.so. */
static void describe_memory(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, end;
	char line[4096];

	while (maps && fgets(line, sizeof(line), maps)) {
		fputs(line, stdout);
		if (sscanf(line, "%lx-%lx", &start, &end) == 2 &&
		    start == getauxval(AT_SYSINFO_EHDR)) {
			output = open("vdso.so", O_WRONLY | O_CREAT | O_TRUNC, 0644);
			put((void *)start, end - start);
		}
	}
	if (!maps || fclose(maps))
		abort();
}

KEEP static void sample_self(long count, const char *path)
{
	const struct sigaction action = { .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO };
	/* The timer runs once for each sample, so a slow machine still gets on with its rounds. */
	struct itimerval once = { .it_value.tv_usec = 200 };
	void *frame;

	/* The first backtrace() loads libgcc, which a signal handler must not do. */
	backtrace(&frame, 1);
	describe_memory();
	output = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	signal(SIGSEGV, on_fault);
	sigaction(SIGALRM, &action, NULL);
	for (samples_left = count; samples_left;) {
		has_fired = 0;
		once.it_value.tv_usec = 200 + samples_left % 61;
		setitimer(ITIMER_REAL, &once, NULL);
		while (!has_fired)
			run_round();
	}
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t thread;

	stack_top = (char *)(argv + 1);
	signal(SIGUSR1, handler);
	if (argc > 2) {
		sample_self(count, argv[2]);
		return 0;
	}
	count /= 2;
	run_rounds(&count);
	return pthread_create(&thread, NULL, run_rounds, &count) || pthread_join(thread, NULL);
}
// NOLINTEND(misc-no-recursion,performance-no-int-to-ptr)
