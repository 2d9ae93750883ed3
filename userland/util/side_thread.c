// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/side_thread.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/read_text.h"
#include "util/units.h"

#define CHECK_MS 10

static void *run_thread(void *argument)
{
	struct side_thread *side = argument;

	side->tid = gettid();
	side->run(side);
	return NULL;
}

int side_thread_start(struct side_thread *side)
{
	sigset_t all, before;
	int error;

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

bool side_thread_join(struct side_thread *side, const char *states, unsigned int patience_ms)
{
	for (unsigned int spent_ms = 0; spent_ms < patience_ms;) {
		uint64_t end_ns = read_clock_ns(CLOCK_MONOTONIC) + CHECK_MS * NS_PER_MS;
		const struct timespec end = { end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND };

		if (!pthread_clockjoin_np(side->thread, NULL, CLOCK_MONOTONIC, &end))
			return true;
		if (side_thread_is_over_limit(side))
			break;
		spent_ms += is_in_state(side, states) ? CHECK_MS : 0;
	}
	return false;
}
