/* This is a file of its own because names in libiberty's header clash with ours. */
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "symbols/demangle.h"

/* A real name takes microseconds of CPU time, but a crafted one can loop without any output. */
#define TIMEOUT_NS 100000000
#define MAX_TIMEOUTS 10

/* libiberty refuses a longer C++ name, unless its caller vouches for the size of the stack. */
#define MAX_SHORT_NAME (DEMANGLE_RECURSION_LIMIT / 2)

/* A long name gets a stack of its own. Only the pages that are used take memory. */
#define MIN_STACK_SIZE ((size_t)4 << 20)
#define MAX_STACK_SIZE ((size_t)1 << 30)
#define STACK_PER_CHARACTER 1024
#define STACK_PER_SAVED_TEMPLATE 64

struct demangling {
	const char *name;
	int cxx_options;
	bool is_done;
	char *text;
	size_t length;
};

/* The demanglers cannot be told to stop. They work on the stack, so they can be left by a jump. */
static _Thread_local jmp_buf give_up;
static atomic_int nr_timeouts;

static void on_timeout(int number)
{
	nr_timeouts++;
	longjmp(give_up, 1);
}

/* The timer counts this thread's CPU time and signals this thread, so threads do not interfere. */
static _Thread_local timer_t timer;
static _Thread_local bool has_timer;

static bool create_timer(void)
{
	struct sigaction action = { .sa_handler = on_timeout, .sa_flags = SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGVTALRM);
	event._sigev_un._tid = gettid();
	/* A worker thread starts with all signals blocked. */
	return !sigaction(SIGVTALRM, &action, NULL) &&
	       !pthread_sigmask(SIG_UNBLOCK, &signals, NULL) &&
	       !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
}

static void set_timeout(long nanoseconds)
{
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = nanoseconds }, NULL);
}

/* The length is limited because each back reference can double a name's length. */
static void append(const char *part, size_t length, void *context)
{
	struct demangling *plain = context;

	if (length >= MAX_DEMANGLED_SIZE - plain->length)
		longjmp(give_up, 1);
	memcpy(plain->text + plain->length, part, length);
	plain->length += length;
	plain->text[plain->length] = '\0';
}

static bool try_each(struct demangling *job)
{
	/* Rust's older names are valid C++ names too. */
	if (rust_demangle_callback(job->name, DMGL_NO_OPTS, append, job))
		return true;
	job->length = 0;
	return cplus_demangle_v3_callback(job->name, job->cxx_options, append, job);
}

static void demangle_in_time(struct demangling *job)
{
	if (!has_timer && !(has_timer = create_timer()))
		return;
	if (!setjmp(give_up)) {
		set_timeout(TIMEOUT_NS);
		job->is_done = try_each(job);
	}
	set_timeout(0);
}

static void *demangle_in_thread(void *job)
{
	demangle_in_time(job);
	if (has_timer)
		timer_delete(timer);
	return NULL;
}

/*
 * Returns an upper bound of the stack that the C++ demangler needs. Besides recursing, it makes
 * room for a copy of every template (I) at every reference (R or O) to a template's parameter.
 */
static unsigned long long stack_size_for(const char *name)
{
	unsigned long long size = MIN_STACK_SIZE, nr_templates = 0, nr_references = 0;

	for (; *name; name++) {
		size += STACK_PER_CHARACTER;
		nr_templates += *name == 'I';
		nr_references +=
			(*name == 'R' || *name == 'O') && (name[1] == 'T' || name[1] == 'S');
	}
	return size + nr_templates * nr_references * STACK_PER_SAVED_TEMPLATE;
}

static void demangle_on_large_stack(struct demangling *job)
{
	const unsigned long long size = stack_size_for(job->name);
	pthread_attr_t attributes;
	pthread_t thread;

	if (size > MAX_STACK_SIZE || pthread_attr_init(&attributes))
		return;
	job->cxx_options |= DMGL_NO_RECURSE_LIMIT;
	if (!pthread_attr_setstacksize(&attributes, size) &&
	    !pthread_create(&thread, &attributes, demangle_in_thread, job))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

bool demangle_native(const char *name, char text[MAX_DEMANGLED_SIZE])
{
	struct demangling job = { .name = name, .cxx_options = DMGL_NO_OPTS, .text = text };
	const size_t length = strlen(name);

	*text = '\0';
	if (*name != '_' || length >= MAX_DEMANGLED_SIZE || nr_timeouts >= MAX_TIMEOUTS)
		return false;
	if (length <= MAX_SHORT_NAME)
		demangle_in_time(&job);
	else
		demangle_on_large_stack(&job);
	return job.is_done;
}
