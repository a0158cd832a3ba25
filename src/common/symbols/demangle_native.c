/* Apart from demangle.c, as libiberty's header and ours give the same names to other things. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "symbols/demangle.h"

/* Of CPU time. A real name takes microseconds, and a crafted one can loop without any output. */
#define PATIENCE_US 100000
#define MAX_TIMEOUTS 10

struct plain_name {
	char *text;
	size_t length;
};

/* The demanglers cannot be told to stop. They work on the stack, so they can be left by a jump. */
static jmp_buf give_up;
static volatile sig_atomic_t nr_timeouts;

static void on_timeout(int number)
{
	nr_timeouts++;
	longjmp(give_up, 1);
}

static void set_timeout(long microseconds)
{
	static bool is_handled;

	if (!is_handled)
		is_handled = !sigaction(
			SIGVTALRM,
			&(struct sigaction){ .sa_handler = on_timeout, .sa_flags = SA_NODEFER },
			NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

/* Each back reference can double a name. */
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

	*text = '\0';
	if (*name != '_' || nr_timeouts >= MAX_TIMEOUTS)
		return false;
	if (!setjmp(give_up)) {
		set_timeout(PATIENCE_US);
		is_demangled = try_each(name, (struct plain_name){ text });
	}
	set_timeout(0);
	return is_demangled;
}
