// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/system.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_WARNING_PARTS 10

enum {
	UNLOCKED,
	LOCKED,
	CONTENDED
};

static int lock_state;
static __thread INITIAL_EXEC unsigned int lock_depth;
/* The state that unlocking restores to the lock's holder. */
static struct interruptions {
	sigset_t signals;
	int cancel_state;
	int error;
} holder;

void kontend_setup_lock(void)
{
	struct interruptions before;
	int expected = UNLOCKED;
	sigset_t all;

	if (lock_depth) {
		lock_depth++;
		return;
	}
	before.error = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before.signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.cancel_state);
	if (!__atomic_compare_exchange_n(&lock_state, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
					 __ATOMIC_RELAXED))
		while (__atomic_exchange_n(&lock_state, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
			syscall(SYS_futex, &lock_state, FUTEX_WAIT_PRIVATE, CONTENDED, NULL);
	holder = before;
	lock_depth = 1;
}

void kontend_setup_unlock(void)
{
	struct interruptions before;

	if (--lock_depth)
		return;
	before = holder;
	if (__atomic_exchange_n(&lock_state, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
		syscall(SYS_futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
	pthread_setcancelstate(before.cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &before.signals, NULL);
	errno = before.error;
}

static void free_lock_in_child(void)
{
	lock_state = UNLOCKED;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, free_lock_in_child);
}

/* Thread-local storage comes out of every thread's stack, so only the bits in use are kept. */
static __thread INITIAL_EXEC char signals_before_fork[NSIG / CHAR_BIT];

static void hold_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	memcpy(signals_before_fork, &before, sizeof(signals_before_fork));
}

static void release_signals(void)
{
	sigset_t before;

	sigemptyset(&before);
	memcpy(&before, signals_before_fork, sizeof(signals_before_fork));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/*
 * A child must not run a signal handler until the fork handlers have dropped its parent's state.
 * These handlers are registered last, so they run around all the others.
 */
AFTER_LOAD static void enclose_fork_handlers(void)
{
	pthread_atfork(hold_signals, release_signals, release_signals);
}

static struct iovec part_of(const char *text)
{
	return (struct iovec){ (char *)text, strlen(text) };
}

void kontend_warn(const char *first, ...)
{
	struct iovec parts[MAX_WARNING_PARTS] = { part_of("libkontend: ") };
	const char *text = first;
	int count = 1;
	va_list more;

	va_start(more, first);
	for (; text && count < MAX_WARNING_PARTS - 1; text = va_arg(more, const char *))
		parts[count++] = part_of(text);
	va_end(more);
	parts[count++] = part_of("\n");
	(void)!writev(STDERR_FILENO, parts, count);
}
