#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/os/clock.h"
#include "base/os/io.h"
#include "base/os/stop.h"

#define STATUS_NOT_FOUND 127

/* A command is looked at this often while its piece is open, and once the piece has ended. */
#define OPEN_POLL_MS 100
#define ENDED_POLL_MS 5

/* A message names a command that has neither read nor ended for this long. */
#define STALL_SECONDS 30

/* Commands have this long to finish once pd-split has been told to stop. */
#define STOP_GRACE_NS (3 * NSEC_PER_SEC)

static _Noreturn void run_shell(const char *script, const char *file, int input)
{
	/* These signals reach a whole pipeline, but the command must see its piece to the end. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	/* Without pipefail, a filter could fail unnoticed in the middle of a pipeline. */
	if (dup2(input, STDIN_FILENO) >= 0 && !setenv("FILE", file, true))
		execlp("bash", "bash", "-o", "pipefail", "-c", "--", script, NULL);
	perror("pd-split: cannot run bash");
	_exit(STATUS_NOT_FOUND);
}

/* Waits a moment. Returns true if the command has input to read, or has reached the end of it. */
static bool is_behind(const struct command *command, int *nr_unread)
{
	const int before = *nr_unread;
	/* With no events asked for, poll() reports only that the pipe was closed. */
	const bool has_ended = poll(&(struct pollfd){ command->read_end }, 1, OPEN_POLL_MS) > 0;

	if (has_ended)
		poll(NULL, 0, ENDED_POLL_MS);
	ioctl(command->read_end, FIONREAD, nr_unread);
	return *nr_unread >= before && (*nr_unread || has_ended);
}

must_check static struct error *wait_for_exit(const struct command *command)
{
	s64 kept_up_at = clock_now(CLOCK_MONOTONIC), stopped_at = 0;
	bool was_reported = false, was_killed = false;
	int status, nr_unread = 0;
	pid_t ended;

	while (!(ended = waitpid(command->pid, &status, WNOHANG))) {
		const s64 now = clock_now(CLOCK_MONOTONIC);

		if (!is_behind(command, &nr_unread))
			kept_up_at = now;
		if (!was_reported && now - kept_up_at > (s64)(STALL_SECONDS * NSEC_PER_SEC)) {
			diag_notice("%s: the command has neither read nor ended for %d seconds; "
				    "if it hangs, the recording is held up",
				    command->file, STALL_SECONDS);
			was_reported = true;
		}
		if (!stopped_at && stop_signal())
			stopped_at = now;
		if (stopped_at && now - stopped_at > (s64)STOP_GRACE_NS)
			was_killed = !kill(command->pid, SIGKILL);
	}
	if (ended < 0)
		return error_errno("cannot wait for the command");
	if (WIFSIGNALED(status) && was_killed)
		return error_new(ERROR_SYSTEM, "the command did not stop in time, and was killed");
	if (WIFSIGNALED(status))
		return error_new(ERROR_SYSTEM, "the command was killed by signal %d",
				 WTERMSIG(status));
	if (WEXITSTATUS(status))
		return error_new(ERROR_SYSTEM, "the command failed with status %d",
				 WEXITSTATUS(status));
	return NULL;
}

static void *watch(void *argument)
{
	struct command *command = argument;
	u8 unread[16 * KIB];
	sigset_t all;

	/* Leave signals to the main thread, which they must wake. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	command->failure = wait_for_exit(command);
	/* Take the rest of the piece, so that the main thread is not blocked. */
	while (read(command->read_end, unread, sizeof(unread)) > 0)
		if (!command->failure)
			command->failure = error_new(ERROR_SYSTEM,
						     "the command did not read all of the piece");
	return NULL;
}

struct error *command_start(struct command *command, const char *script, const char *file,
			    int *input)
{
	struct error *err;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("cannot make a pipe for --filter");
	widen_pipe(ends[1]);
	/* If our parent ignored SIGCHLD, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	*command = (struct command){ file, fork(), ends[0] };
	if (!command->pid)
		run_shell(script, file, ends[0]);
	if (command->pid > 0 &&
	    !(errno = pthread_create(&command->watcher, NULL, watch, command))) {
		*input = ends[1];
		return NULL;
	}
	err = error_errno("cannot start --filter");
	close_fd(&ends[0]);
	close_fd(&ends[1]);
	return err;
}

struct error *command_wait(struct command *command)
{
	pthread_join(command->watcher, NULL);
	close_fd(&command->read_end);
	return error_take(&command->failure);
}
