// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the nanoseconds of CPU time that each kind of call takes. "loops instructions" is for
 * a guest in which a nanosecond passes with each instruction.
 */
#include <kontend/trace.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/events/peer.h"

#define NR_ROUNDS 15
#define CALLS_PER_ROUND 400000

KONTEND_TIMER_QUIET(pair, "nothing");

static uint32_t type;
static pthread_barrier_t start;

#define LOOP(name, ...)                                \
	static void loop_##name(uint64_t count)        \
	{                                              \
		for (uint64_t i = 0; i < count; i++) { \
			__VA_ARGS__;                   \
			asm volatile("" ::: "memory"); \
		}                                      \
	}

LOOP(empty)
LOOP(lttng, lttng_ust_tracepoint(peer, entry, i, count))
LOOP(entry, kontend_log_entry(type, i, count))
LOOP(disabled, KONTEND_SCOPE_LEVEL("hidden", KONTEND_LEVEL_DEBUG))
LOOP(clock, kontend_time_ns())
LOOP(timer, KONTEND_TIMER_BEGIN(pair); KONTEND_TIMER_END(pair))
LOOP(scope, KONTEND_SCOPE("scope"))
LOOP(counter, KONTEND_COUNTER_ADD("counter", 1))
LOOP(message, kontend_log("request %d of %s", (int)i, "someone"))

static struct kind {
	const char *name;
	void (*loop)(uint64_t count);
	bool in_two_threads;
} kinds[] = {
	{ "empty", loop_empty },	{ "lttng", loop_lttng },	{ "entry", loop_entry },
	{ "entry2", loop_entry, true }, { "disabled", loop_disabled },	{ "clock", loop_clock },
	{ "timer", loop_timer },	{ "timer2", loop_timer, true }, { "scope", loop_scope },
	{ "counter", loop_counter },	{ "message", loop_message },
};

#define NR_KINDS (sizeof(kinds) / sizeof(*kinds))

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Runs for longer than the main thread does, which so has company throughout. */
static void *accompany(void *argument)
{
	const struct kind *kind = argument;

	pthread_barrier_wait(&start);
	kind->loop(3 * CALLS_PER_ROUND);
	return NULL;
}

static double time_round(struct kind *kind)
{
	bool in_two_threads = kind->in_two_threads;
	pthread_t second;
	double before_ns, ns;

	if (in_two_threads) {
		if (pthread_create(&second, NULL, accompany, kind))
			abort();
		pthread_barrier_wait(&start);
	}
	kind->loop(CALLS_PER_ROUND / 4);
	before_ns = cpu_ns();
	kind->loop(CALLS_PER_ROUND);
	ns = (cpu_ns() - before_ns) / CALLS_PER_ROUND;
	if (in_two_threads)
		pthread_join(second, NULL);
	return ns;
}

static int compare(const void *left, const void *right)
{
	const double *one = left, *other = right;

	return (*one > *other) - (*one < *other);
}

/* The median, since the best round of two threads would be one in which they took turns. */
static void time_all(void)
{
	double ns[NR_KINDS][NR_ROUNDS];

	pthread_barrier_init(&start, NULL, 2);
	for (int round = 0; round < NR_ROUNDS; round++)
		for (size_t i = 0; i < NR_KINDS; i++)
			ns[i][round] = time_round(&kinds[i]);
	for (size_t i = 0; i < NR_KINDS; i++) {
		qsort(ns[i], NR_ROUNDS, sizeof(double), compare);
		printf("%s %.2f %.2f %.2f\n", kinds[i].name, ns[i][NR_ROUNDS / 2], ns[i][0],
		       ns[i][NR_ROUNDS - 1]);
	}
}

int main(int argc, char **argv)
{
	type = kontend_name("entry");
	if (argc == 2 && !strcmp(argv[1], "instructions")) {
		for (size_t i = 0; i < NR_KINDS; i++)
			if (!kinds[i].in_two_threads && kinds[i].loop != loop_message)
				printf("instructions-%s %.1f\n", kinds[i].name,
				       time_round(&kinds[i]));
		return 0;
	}
	if (!lttng_ust_tracepoint_enabled(peer, entry)) {
		fputs("loops: LTTng is not recording peer:entry\n", stderr);
		return 1;
	}
	time_all();
	return 0;
}
