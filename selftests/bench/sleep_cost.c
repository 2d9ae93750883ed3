// SPDX-License-Identifier: GPL-2.0-only
/*
 * sleep_cost SLEEPS WAY...: two threads take turns on one CPU, so that each turn is one sleep and
 * one wake-up. For each way of sleeping this prints its name, the sleeps, the threads' CPU time
 * for each, and that of the parent process, which is the observer.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fixture/driver.h"

/* The stacks are deeper than any that is kept by default. */
#define DEPTH 32
#define WARM_UP_SLEEPS 200
#define QUIET_NS 30000000

static pthread_mutex_t mutexes[3] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
				      PTHREAD_MUTEX_INITIALIZER };
static pthread_cond_t conditions[2] = { PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER };
static pthread_barrier_t barrier;
static int pipes[2][2], epolls[2];
static int whose_turn;
static long turns;

static void pass_bytes(int self, int epoll)
{
	struct epoll_event event;
	char byte = 0;

	for (long turn = 0; turn < turns; turn++) {
		if ((self && write(pipes[0][1], &byte, 1) != 1) ||
		    (epoll >= 0 && epoll_wait(epoll, &event, 1, -1) != 1) ||
		    read(pipes[self][0], &byte, 1) != 1 ||
		    (!self && write(pipes[1][1], &byte, 1) != 1))
			err(1, "passing a byte");
	}
}

static void by_pipe(int self)
{
	pass_bytes(self, -1);
}

static void by_epoll(int self)
{
	pass_bytes(self, epolls[self]);
}

static void by_condition(int self)
{
	for (long turn = 0; turn < turns; turn++) {
		pthread_mutex_lock(&mutexes[0]);
		while (whose_turn != self)
			pthread_cond_wait(&conditions[self], &mutexes[0]);
		whose_turn = !self;
		pthread_mutex_unlock(&mutexes[0]);
		pthread_cond_signal(&conditions[!self]);
	}
}

/* Each goes hand over hand round three mutexes, and so runs into the other at every second one. */
static void by_mutex(int self)
{
	int held = self;

	pthread_mutex_lock(&mutexes[held]);
	pthread_barrier_wait(&barrier);
	for (long step = 0; step < turns; step++) {
		pthread_mutex_lock(&mutexes[(held + 1) % 3]);
		pthread_mutex_unlock(&mutexes[held]);
		held = (held + 1) % 3;
	}
	pthread_mutex_unlock(&mutexes[held]);
}

static void by_kernel_mutex(int self)
{
	struct fixture_request request = { .index = self, .rounds = turns };

	if (fixture_run(FIXTURE_CIRCLE, &request))
		errx(1, "the fixture module is not loaded");
}

static const struct way {
	const char *name;
	void (*take_turns)(int self);
} ways[] = {
	{ "pipe", by_pipe },   { "condition", by_condition }, { "epoll", by_epoll },
	{ "mutex", by_mutex }, { "kernel", by_kernel_mutex },
};

static const struct way *way;

static __attribute__((noinline)) void descend(int self, int depth)
{
	if (depth)
		descend(self, depth - 1);
	else
		way->take_turns(self);
	/* This keeps the frame. */
	asm volatile("");
}

static void *play(void *self)
{
	descend(!!self, DEPTH);
	return NULL;
}

static void run(long sleeps)
{
	pthread_t threads[2];

	turns = sleeps / 2;
	for (int i = 0; i < 2; i++) {
		if (pthread_create(&threads[i], NULL, play, i ? threads : NULL))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static long cpu_ns(pid_t pid)
{
	struct timespec now;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &now))
		errx(1, "cannot read the CPU time of process %d", pid);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

static void measure(long wanted)
{
	long sleeps, own, observer;

	/* The observer learns these stacks, and may read large files to name them. */
	for (int quiet_rounds = 0; quiet_rounds < 4;) {
		observer = cpu_ns(getppid());
		run(WARM_UP_SLEEPS);
		usleep(300000);
		quiet_rounds = cpu_ns(getppid()) - observer < QUIET_NS ? quiet_rounds + 1 : 0;
	}
	sleeps = count_sleeps();
	observer = cpu_ns(getppid());
	own = cpu_ns(0);
	run(wanted);
	own = cpu_ns(0) - own;
	observer = cpu_ns(getppid()) - observer;
	sleeps = count_sleeps() - sleeps;
	if (sleeps < wanted * 9 / 10)
		errx(1, "%s: only %ld of %ld turns slept", way->name, sleeps, wanted);
	printf("%s %ld %ld %ld\n", way->name, sleeps, own / sleeps, observer / sleeps);
}

int main(int argc, char **argv)
{
	cpu_set_t cpus;

	if (argc < 3)
		errx(2, "usage: sleep_cost SLEEPS WAY...");
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	/* With this policy a thread that is woken waits until the other sleeps. */
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}))
		err(1, "cannot keep to one CPU");
	pthread_barrier_init(&barrier, NULL, 2);
	for (int i = 0; i < 2; i++) {
		epolls[i] = epoll_create1(0);
		if (pipe(pipes[i]))
			err(1, "pipe");
	}

	for (int index = 2; index < argc; index++) {
		for (way = ways; strcmp(way->name, argv[index]) != 0;) {
			if (++way == ways + sizeof(ways) / sizeof(*ways))
				errx(2, "no way called '%s'", argv[index]);
		}
		for (int i = 0; i < 2; i++)
			epoll_ctl(epolls[i],
				  way->take_turns == by_epoll ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
				  pipes[i][0], &(struct epoll_event){ EPOLLIN });
		measure(strtol(argv[1], NULL, 10));
	}
	return 0;
}
