// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/side_thread.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/read_text.h"
#include "util/units.h"

#define CHECK_MS 10
#define FIRST_PAUSE_US 40
/* The usual limit allows this descriptor. */
#define HIGH_FD 1023

static void *run_thread(void *argument)
{
	struct side_thread *side = argument;

	side->tid = gettid();
	side->run(side);
	return NULL;
}

/*
 * A descriptor table that threads share grows only after a grace period. That wait would be in our
 * own report, and on a quiet machine it would be the answer. So the table grows beforehand.
 */
static void grow_descriptor_table(void)
{
	int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, HIGH_FD);

	if (fd >= 0)
		close(fd);
}

int side_thread_start(struct side_thread *side)
{
	sigset_t all, before;
	int error;

	grow_descriptor_table();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&side->thread, NULL, run_thread, side);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

/* A thread that /proc does not show is taken to be in one of the states. */
static bool is_in_state(const struct side_thread *side, const char *states)
{
	char path[64], stat[128] = "";
	const char *name_end;

	if (!side->tid)
		return false;
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", side->tid);
	kontend_read_text(path, stat, sizeof(stat));
	name_end = strrchr(stat, ')');
	return !name_end || strchr(states, name_end[strlen(") ")]);
}

bool side_thread_is_over_limit(const struct side_thread *side)
{
	struct timespec used;
	clockid_t clock;

	return side->cpu_limit_ns && !pthread_getcpuclockid(side->thread, &clock) &&
	       !clock_gettime(clock, &used) &&
	       used.tv_sec * NS_PER_SECOND + used.tv_nsec > side->cpu_limit_ns;
}

/*
 * The module would sample each sleep on a futex here, and so fill the very queue that the caller
 * is not reading meanwhile.
 */
static bool join_until_check(struct side_thread *side, useconds_t *pause_us)
{
	for (useconds_t slept_us = 0; slept_us < CHECK_MS * 1000; slept_us += *pause_us) {
		*pause_us = MIN(*pause_us + *pause_us / 2, CHECK_MS * 1000);
		usleep(*pause_us);
		if (!pthread_tryjoin_np(side->thread, NULL))
			return true;
	}
	return false;
}

bool side_thread_join(struct side_thread *side, const char *states, unsigned int patience_ms)
{
	useconds_t pause_us = FIRST_PAUSE_US;

	for (unsigned int spent_ms = 0; spent_ms < patience_ms;) {
		if (join_until_check(side, &pause_us))
			return true;
		if (side_thread_is_over_limit(side))
			break;
		spent_ms += is_in_state(side, states) ? CHECK_MS : 0;
	}
	return false;
}
