// SPDX-License-Identifier: GPL-2.0-only
/*
 * first_wait MILLISECONDS COMMAND...: start the command, make one wait in each of that many
 * milliseconds, and then end the command. The waits that it lacks tell when it began to count.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "fixture/driver.h"

#define BURST_MS 10

int main(int argc, char **argv)
{
	const struct sched_param first = { .sched_priority = 1 };
	struct timespec next;
	int status;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: first_wait MILLISECONDS COMMAND...");
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &first))
		err(1, "sched_setscheduler");
	clock_gettime(CLOCK_MONOTONIC, &next);
	if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ))
		errx(1, "cannot start %s", argv[2]);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left -= BURST_MS) {
		struct fixture_request burst = { .rounds = BURST_MS };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		if (fixture_run(FIXTURE_PASS, &burst))
			err(1, FIXTURE_DEVICE);
		next.tv_nsec += BURST_MS * 1000000L;
		next.tv_sec += next.tv_nsec / 1000000000;
		next.tv_nsec %= 1000000000;
	}
	kill(child, SIGTERM);
	return waitpid(child, &status, 0) < 0 || status;
}
