#include "base/os/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/os/clock.h"

/* Signals this close together count as one: timeout(1) signals its child and then its group. */
#define SAME_SIGNAL_NS (100 * NSEC_PER_MSEC)

/* Other threads read `stopped_by` too, for which sig_atomic_t is not enough. */
static _Atomic int signals_to_pass, stopped_by;

static sigset_t stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	return set;
}

void die_by_signal(int number)
{
	sigset_t none;

	signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	raise(number);
	_exit(128 + number);
}

static void on_signal(int number)
{
	static s64 previous = -SAME_SIGNAL_NS;
	s64 now = clock_now(CLOCK_MONOTONIC);

	if (now - previous < SAME_SIGNAL_NS)
		return;
	previous = now;
	if (signals_to_pass)
		signals_to_pass--;
	else if (!stopped_by)
		stopped_by = number;
	else
		die_by_signal(number);
}

void stop_catch_signals(bool let_first_pass)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	signals_to_pass = let_first_pass;
	action.sa_mask = stop_signals();
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup, a hangup must go on being ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);

	/* Turn these signals into errors from write(), so that the tool can tidy up. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int stop_signal(void)
{
	return stopped_by;
}

struct error *stop_check(void)
{
	if (!stopped_by)
		return NULL;
	return error_new(ERROR_STOPPED, "stopped by SIG%s before the end of the input",
			 stopped_by == SIGINT  ? "INT" :
			 stopped_by == SIGTERM ? "TERM" :
						 "HUP");
}

bool stop_or_readable(int fd, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * NSEC_PER_MSEC };
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	sigset_t blocked = stop_signals(), before;
	int ready = poll(&readable, 1, 0);

	if (ready > 0)
		return true;

	/* Block the signals outside ppoll(), or one could come between the check and the wait. */
	sigprocmask(SIG_BLOCK, &blocked, &before);
	do
		ready = stopped_by ? 1 :
				     ppoll(&readable, 1, timeout_ms < 0 ? NULL : &timeout, &before);
	while (ready < 0 && errno == EINTR);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ready != 0;
}
