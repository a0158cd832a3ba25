/* This is a file of its own because names in libiberty's header clash with ours. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "symbols/demangle.h"

/* A real name takes microseconds of CPU time, but a crafted one can loop without any output. */
#define TIMEOUT_NS 100000000
#define MAX_TIMEOUTS 10

struct plain_name {
	char *text;
	size_t length;
};

/* The demanglers cannot be told to stop. They work on the stack, so they can be left by a jump. */
static _Thread_local jmp_buf give_up;
static _Thread_local volatile sig_atomic_t nr_timeouts;

static void on_timeout(int number)
{
	nr_timeouts++;
	longjmp(give_up, 1);
}

/* The timer counts this thread's CPU time and signals this thread, so threads do not interfere. */
static bool create_timer(timer_t *timer)
{
	static _Thread_local bool has_handler;
	struct sigaction action = { .sa_handler = on_timeout, .sa_flags = SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };

	if (!has_handler)
		has_handler = !sigaction(SIGVTALRM, &action, NULL);
	event._sigev_un._tid = gettid();
	return !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer);
}

/* The length is limited because each back reference can double a name's length. */
static void append(const char *part, size_t length, void *context)
{
	struct plain_name *plain = context;

	if (length >= MAX_DEMANGLED_SIZE - plain->length)
		longjmp(give_up, 1);
	memcpy(plain->text + plain->length, part, length);
	plain->length += length;
	plain->text[plain->length] = '\0';
}

static bool try_each(const char *name, struct plain_name plain)
{
	/* Rust's older names are valid C++ names too. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &plain))
		return true;
	plain.length = 0;
	return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, &plain);
}

bool demangle_native(const char *name, char text[MAX_DEMANGLED_SIZE])
{
	volatile bool is_demangled = false;
	timer_t timer;

	*text = '\0';
	if (*name != '_' || nr_timeouts >= MAX_TIMEOUTS || !create_timer(&timer))
		return false;
	if (!setjmp(give_up)) {
		timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = TIMEOUT_NS },
			      NULL);
		is_demangled = try_each(name, (struct plain_name){ text });
	}
	timer_delete(timer);
	return is_demangled;
}
