// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/last_resort.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/signals.h"
#include "util/alloc.h"
#include "util/message.h"

static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGXCPU };

static const struct child *guarded;
static pid_t guardian; /* this process, and no fork of it */
static char pid_text[16], deadline_text[24];

/* This is safe in a signal handler. It returns if there is nothing to wait for. */
static void start_again(void)
{
	sigset_t held;

	if (!guarded || !guarded->pid || getpid() != guardian)
		return;
	/* These must not end the new program before it has its handlers. */
	sigemptyset(&held);
	sigaddset(&held, SIGINT);
	sigaddset(&held, SIGTERM);
	sigaddset(&held, SIGHUP);
	sigaddset(&held, SIGUSR1);
	sigaddset(&held, SIGUSR2);
	sigaddset(&held, SIGXCPU);
	sigaddset(&held, SIGALRM);
	sigprocmask(SIG_SETMASK, &held, NULL);
	execl("/proc/self/exe", "kontend", LAST_RESORT_ARGUMENT, pid_text, deadline_text,
	      guarded->name, NULL);
}

static void handle_exit(void)
{
	fflush(NULL);
	start_again();
}

static void handle_fatal_signal(int number)
{
	static const char crash[] = "kontend: crashed; please report this\n";
	static const char limit[] = "kontend: out of CPU time; raise 'ulimit -t'\n";

	if (number == SIGXCPU)
		(void)!write(STDERR_FILENO, limit, sizeof(limit) - 1);
	else
		(void)!write(STDERR_FILENO, crash, sizeof(crash) - 1);
	start_again();
	raise(number);
}

void last_resort_arm(const struct child *child)
{
	const struct sigaction action = { .sa_handler = handle_fatal_signal,
					  .sa_flags = SA_RESETHAND };

	snprintf(pid_text, sizeof(pid_text), "%d", child->pid);
	snprintf(deadline_text, sizeof(deadline_text), "%" PRIu64, child->deadline_ns);
	guardian = getpid();
	guarded = child;
	atexit(handle_exit);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		struct sigaction old;

		/* The reader of applications' memory may be handling SIGBUS. */
		if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void last_resort_disarm(void)
{
	guarded = NULL;
}

int last_resort_wait(int argc, char **argv)
{
	struct child child = { .pid = argc == 3 ? strtol(argv[0], NULL, 10) : 0 };
	siginfo_t unused;

	if (child.pid <= 0 || waitid(P_PID, child.pid, &unused, WEXITED | WNOHANG | WNOWAIT)) {
		message(LAST_RESORT_ARGUMENT " is for kontend's own use; see 'kontend --help'");
		return EXIT_USAGE;
	}
	child.deadline_ns = strtoull(argv[1], NULL, 10);
	child.name = argv[2];
	signals_catch();
	return child_wait_unmeasured(&child);
}
