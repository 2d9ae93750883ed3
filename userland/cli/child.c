// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/signals.h"
#include "util/message.h"

/* The shell's conventions. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL 128

/* It may be stuck on the very lock that the report is about to show. */
#define GRACE_US 5000000
#define CHECK_US 10000

int child_start(struct child *child, char **argv, bool divert)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t ignored_here;
	int err;

	sigemptyset(&ignored_here);
	sigaddset(&ignored_here, SIGPIPE);
	sigaddset(&ignored_here, SIGXFSZ);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored_here);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	if (divert)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

	child->name = argv[0];
	err = posix_spawnp(&child->pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (err) {
		message("cannot run %s: %s; check the command after --", argv[0], strerror(err));
		child->pid = 0;
		child->status = err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	}
	return -err;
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
	int received = signals_stop(), number = received ?: SIGTERM;

	if (child_has_ended(child))
		return;
	if (!signals_from_terminal())
		kill(child->pid, number);
	for (int waited = 0; waited < GRACE_US && !child_has_ended(child); waited += CHECK_US)
		usleep(CHECK_US);
	if (child->pid) {
		message("%s is still running; end it with 'kill -KILL %d'", child->name,
			child->pid);
		child->status = STATUS_SIGNAL + number;
	} else if (!received && child->status == STATUS_SIGNAL + SIGTERM) {
		child->status = 0;
	}
}
