// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>

/* timeout(1) and sudo deliver one request twice, in quick succession. */
#define REPEAT_SECONDS 2

static int wake_fd = -1;
static int stop_signal;
static bool from_terminal;
static struct timespec stop_time;
static sigset_t inherited_ignored, inherited_mask;

/* This runs before main(), as several parts of the command change signals. */
static __attribute__((constructor)) void note_inherited(void)
{
	sigprocmask(SIG_SETMASK, NULL, &inherited_mask);
	sigemptyset(&inherited_ignored);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&inherited_ignored, number);
	}
}

bool signals_inherited_ignored(int number)
{
	return sigismember(&inherited_ignored, number);
}

void signals_restore_inherited(void)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, signals_inherited_ignored(number) ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static void note_stop(int number, const siginfo_t *info)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!stop_signal) {
		stop_time = now;
		from_terminal = info->si_code == SI_KERNEL && number == SIGINT;
		__atomic_store_n(&stop_signal, number, __ATOMIC_RELEASE); /* to signals_stop() */
	} else if (now.tv_sec - stop_time.tv_sec - (now.tv_nsec < stop_time.tv_nsec) >=
		   REPEAT_SECONDS) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void handle(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (number != SIGCHLD)
		note_stop(number, info);
	eventfd_write(wake_fd, 1);
	errno = saved_errno;
}

static void catch_signal(int number)
{
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t only;

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

void signals_catch(void)
{
	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	catch_signal(SIGINT);
	catch_signal(SIGTERM);
	catch_signal(SIGCHLD);
	if (!signals_inherited_ignored(SIGHUP))
		catch_signal(SIGHUP);
}

int signals_fd(void)
{
	return wake_fd;
}

int signals_stop(void)
{
	eventfd_t count;

	eventfd_read(wake_fd, &count);
	return __atomic_load_n(&stop_signal, __ATOMIC_ACQUIRE); /* from note_stop() */
}

bool signals_from_terminal(void)
{
	return from_terminal;
}
