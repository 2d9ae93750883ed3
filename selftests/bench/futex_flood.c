// SPDX-License-Identifier: GPL-2.0-only
/*
 * futex_flood STEPS: pairs of threads wait for mutexes as fast as one CPU allows. They start at a
 * line of input, which has the observer's process id. Then this prints the waits by the
 * scheduler's count, the time that they took, and the observer's CPU time meanwhile.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define NR_THREADS 8

static pthread_mutex_t flooded[NR_THREADS / 2][3];
static pthread_barrier_t start;
static long steps, waits;

/* Each goes hand over hand round three mutexes, behind its partner, and sleeps on nothing else. */
static void *go_round(void *number)
{
	pthread_mutex_t *mutexes = flooded[(long)number / 2];
	struct rusage before, after;
	long step = (long)number % 2;

	pthread_mutex_lock(&mutexes[step]);
	pthread_barrier_wait(&start);
	getrusage(RUSAGE_THREAD, &before);
	for (; step < steps; step++) {
		pthread_mutex_lock(&mutexes[(step + 1) % 3]);
		pthread_mutex_unlock(&mutexes[step % 3]);
	}
	pthread_mutex_unlock(&mutexes[step % 3]);
	getrusage(RUSAGE_THREAD, &after);
	__atomic_fetch_add(&waits, after.ru_nvcsw - before.ru_nvcsw, __ATOMIC_RELAXED);
	return NULL;
}

static long read_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		err(1, "clock_gettime");
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	pthread_t threads[NR_THREADS];
	long began_ns, observer_ns;
	clockid_t observer;
	char line[32];

	if (argc != 2)
		errx(2, "usage: futex_flood STEPS");
	steps = strtol(argv[1], NULL, 10);
	/* With this policy a thread that is woken waits until the other sleeps. */
	if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}) || mlockall(MCL_CURRENT))
		err(1, "cannot prepare");
	pthread_barrier_init(&start, NULL, NR_THREADS + 1);
	for (long i = 0; i < NR_THREADS; i++) {
		if (pthread_create(&threads[i], NULL, go_round, (void *)i))
			errx(1, "cannot start a thread");
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	if (!fgets(line, sizeof(line), stdin) ||
	    clock_getcpuclockid(strtol(line, NULL, 10), &observer))
		errx(1, "no observer");

	observer_ns = read_ns(observer);
	began_ns = read_ns(CLOCK_MONOTONIC);
	pthread_barrier_wait(&start);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%ld %ld %ld\n", waits, read_ns(CLOCK_MONOTONIC) - began_ns,
	       read_ns(observer) - observer_ns);
	/* Its code must stay mapped until the measurement has ended. */
	pause();
}
