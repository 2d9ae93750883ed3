// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/clock.h"

#include <pthread.h>
#include <string.h>

#define CLOCKSOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"
#ifdef __aarch64__
#define COUNTER_NAME "arch_sys_counter "
#else
#define COUNTER_NAME "tsc "
#endif

#define SPAN_NS NS_PER_MS
/* A counter reading is of use only between two system times that are this close. */
#define MAX_BRACKET_NS 200
#define MIN_RATE_NS (SPAN_NS * 9 / 10)
#define MAX_RATE_NS NS_PER_SECOND
/* A rate is steady if it is within one part in this of the last. NTP steers by half as much. */
#define RATE_TOLERANCE 1000
/* The clock runs ahead of the system's by less than this in a span, unless the counter jumps. */
#define MAX_LEAD_NS 4000

static bool examined;
static bool counter_trusted;
static int64_t namespace_offset_ns;
/* The first steady rate that any thread measured. New threads start with it. */
static uint64_t known_mult;

static void examine_system(void)
{
	char sources[256];

	kontend_setup_lock();
	if (!examined) {
		/* The kernel takes a counter off this list once it finds that it is unstable. */
		kontend_read_text(CLOCKSOURCES, sources, sizeof(sources));
		counter_trusted = strstr(sources, COUNTER_NAME) && read_ticks();
		kontend_read_time_offset(&namespace_offset_ns);
		store_release(examined, true);
	}
	kontend_setup_unlock();
}

/* A child may be in another time namespace. */
static void examine_again(void)
{
	examined = false;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, examine_again);
}

uint64_t kontend_clock_system_ns(void)
{
	if (unlikely(!load_acquire(examined)))
		examine_system();
	return read_clock_ns(CLOCK_MONOTONIC) - namespace_offset_ns;
}

static uint64_t read_ticks_in_order(void)
{
#ifdef __SSE2__
	__builtin_ia32_lfence();
#endif
	return read_ticks();
}

/* Measure the counter's rate. After a suspend or a migration it is wrong once, and not steady. */
static void measure_rate(struct clock *clock, uint64_t ticks, uint64_t ns)
{
	uint64_t elapsed_ns = ns - clock->rate_ns, mult, slack;

	if (elapsed_ns < MIN_RATE_NS)
		return;
	if (!clock->mult) {
		clock->mult = load_relaxed(known_mult);
		clock->steady = clock->mult;
	}
	if (elapsed_ns <= MAX_RATE_NS && ticks > clock->rate_ticks) {
		mult = (elapsed_ns << CLOCK_SHIFT) / (ticks - clock->rate_ticks);
		slack = mult / RATE_TOLERANCE;
		clock->steady = mult - slack < clock->mult && clock->mult < mult + slack;
		clock->mult = mult;
		if (clock->steady && !load_relaxed(known_mult))
			store_relaxed(known_mult, mult);
	}
	clock->rate_ticks = ticks;
	clock->rate_ns = ns;
}

static uint64_t keep_from_going_back(struct clock *clock, uint64_t ns)
{
	if (clock->floor_ns - ns > MAX_LEAD_NS)
		clock->floor_ns = ns;
	return clock->floor_ns;
}

uint64_t kontend_clock_renew(struct clock *clock)
{
	uint64_t before_ns = kontend_clock_system_ns(), after_ns, ticks, ns;

	if (!counter_trusted)
		return before_ns;
	ticks = read_ticks_in_order();
	after_ns = kontend_clock_system_ns();

	clock->span_ticks = 0;
	signal_barrier();
	if (after_ns - before_ns > MAX_BRACKET_NS)
		return keep_from_going_back(clock, after_ns);
	ns = before_ns + (after_ns - before_ns) / 2;
	measure_rate(clock, ticks, ns);
	ns = keep_from_going_back(clock, ns);
	if (clock->steady) {
		clock->base_ticks = ticks;
		clock->base_ns = ns;
		clock->floor_ns = ns + SPAN_NS;
		signal_barrier();
		clock->span_ticks = (SPAN_NS << CLOCK_SHIFT) / clock->mult;
	}
	return ns;
}
