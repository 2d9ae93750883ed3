// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/affinity.h"
#include "cli/signals.h"
#include "os/clock.h"
#include "util/message.h"

/* The shell's conventions. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL 128

/* It may be stuck on the very lock that the report is about to show. */
#define GRACE_US 5000000
#define CHECK_US 10000
#define DEADLINE_CHECK_MS 100

/* In the new process. If @argv cannot be run, the errno goes to @failure_fd. */
static _Noreturn void become(char **argv, bool divert, int failure_fd)
{
	int error;

	if (divert)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	signals_restore_inherited();
	affinity_restore_inherited();
	execvp(argv[0], argv);
	error = errno;
	(void)!write(failure_fd, &error, sizeof(error));
	_exit(STATUS_CANNOT_RUN);
}

/* posix_spawn() cannot make the command ignore a signal that we catch. Returns an errno or 0. */
static int spawn(pid_t *pid, char **argv, bool divert)
{
	sigset_t all, before;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC))
		return errno;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	*pid = fork();
	if (!*pid)
		become(argv, divert, ends[1]);
	error = *pid < 0 ? errno : 0;
	sigprocmask(SIG_SETMASK, &before, NULL);

	close(ends[1]);
	if (!error && TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof(error))) > 0)
		TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
	close(ends[0]);
	return error;
}

int child_start(struct child *child, char **argv, bool divert)
{
	int error = spawn(&child->pid, argv, divert);

	child->name = argv[0];
	if (error) {
		message("cannot run %s: %s; check the command after --", argv[0], strerror(error));
		child->pid = 0;
		child->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	}
	return -error;
}

bool child_has_ended(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->pid = 0;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) :
						    STATUS_SIGNAL + WTERMSIG(status);
	}
	return !child->pid;
}

void child_stop(struct child *child)
{
	int received = signals_stop();
	/* A script's background job ignores SIGINT, and yet whoever sent that means it to stop. */
	int number = received && !signals_inherited_ignored(received) ? received : SIGTERM;

	if (child_has_ended(child))
		return;
	if (!signals_from_terminal())
		kill(child->pid, number);
	for (int waited = 0; waited < GRACE_US && !child_has_ended(child); waited += CHECK_US)
		usleep(CHECK_US);
	if (child->pid) {
		message("%s is still running; end it with 'kill -KILL %d'", child->name,
			child->pid);
		child->status = STATUS_SIGNAL + (received ?: number);
	} else if (child->status == STATUS_SIGNAL + number) {
		child->status = received ? STATUS_SIGNAL + received : 0;
	}
}

static bool may_go_on(struct child *child)
{
	/* signals_stop() comes first, since it takes the wake-up that the command's end leaves. */
	return !signals_stop() && !child_has_ended(child) &&
	       (!child->deadline_ns || read_clock_ns(CLOCK_MONOTONIC) < child->deadline_ns);
}

int child_wait_unmeasured(struct child *child)
{
	struct pollfd woken = { .fd = signals_fd(), .events = POLLIN };

	if (may_go_on(child))
		message("measuring has stopped, but %s goes on; waiting for it to end",
			child->name);
	while (may_go_on(child))
		poll(&woken, 1, DEADLINE_CHECK_MS);
	child_stop(child);
	return child->status ?: EXIT_FAILURE;
}
