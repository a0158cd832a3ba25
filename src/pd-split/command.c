#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/io.h"

#define STATUS_NOT_FOUND 127

static _Noreturn void run_shell(const char *command, const char *name, int input)
{
	/* Ctrl-C, or systemd, signals every process, but the command must see its piece to the end.
	 */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	/* Without pipefail, a filter could fail unnoticed in the middle of a pipeline. */
	if (dup2(input, STDIN_FILENO) >= 0 && !setenv("FILE", name, true))
		execlp("bash", "bash", "-o", "pipefail", "-c", "--", command, NULL);
	perror("pd-split: cannot run bash");
	_exit(STATUS_NOT_FOUND);
}

struct error *command_start(const char *command, const char *name, pid_t *pid, int *input)
{
	struct error *err = NULL;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("cannot make a pipe for --filter");
	/* If our parent ignored SIGCHLD, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (!(*pid = fork()))
		run_shell(command, name, ends[0]);
	if (*pid < 0) {
		err = error_errno("cannot start --filter");
		close_fd(&ends[1]);
	} else {
		widen_pipe(ends[1]);
	}
	close_fd(&ends[0]);
	*input = ends[1];
	return err;
}

struct error *command_wait(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno("cannot wait for the command");
	if (WIFSIGNALED(status))
		return error_new(ERROR_SYSTEM, "the command was killed by signal %d",
				 WTERMSIG(status));
	if (WEXITSTATUS(status))
		return error_new(ERROR_SYSTEM, "the command failed with status %d",
				 WEXITSTATUS(status));
	return NULL;
}
