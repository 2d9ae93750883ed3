// SPDX-License-Identifier: GPL-2.0-only
/* paced RATE SECONDS: make that many waits a second on one CPU. Prints the rate reached. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "fixture/driver.h"

#define BURSTS_A_SECOND 200

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double start, seconds, made = 0, ahead;
	long rate;

	if (argc != 3 || pin_thread(0, DUEL_WAITER_CPU))
		errx(2, "usage: paced RATE SECONDS, with two CPUs");
	rate = strtol(argv[1], NULL, 10);
	seconds = strtod(argv[2], NULL);

	for (start = now(); now() - start < seconds;) {
		struct fixture_request burst = { .rounds = rate / BURSTS_A_SECOND };

		if (fixture_run(FIXTURE_PASS, &burst))
			err(1, FIXTURE_DEVICE);
		made += burst.waits;
		ahead = made / rate - (now() - start);
		if (ahead > 0)
			usleep(ahead * 1e6);
	}
	printf("%.0f\n", made / (now() - start));
	return 0;
}
