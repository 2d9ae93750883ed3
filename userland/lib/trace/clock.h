/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A thread's clock: CLOCK_MONOTONIC, read about once a millisecond, and the cycle counter in
 * between. So there is nothing to calibrate at the start or to convert at the end, and errors
 * cannot grow. Without a counter to trust, every reading takes the slow way.
 */
#ifndef LIB_TRACE_CLOCK_H
#define LIB_TRACE_CLOCK_H

#include "lib/trace/system.h"

#pragma GCC visibility push(hidden)

#define CLOCK_SHIFT 32

/* A clock is used only by its thread and that thread's signal handlers. All zero is valid. */
struct clock {
	uint64_t base_ticks;
	uint64_t base_ns;
	uint64_t mult; /* nanoseconds in a tick, shifted left by CLOCK_SHIFT */
	uint64_t span_ticks; /* the fields above are valid for this many ticks */

	uint64_t floor_ns; /* no earlier reading was higher */
	uint64_t rate_ticks; /* where the measurement of the next @mult began */
	uint64_t rate_ns;
	bool steady; /* the last two measurements agreed */
};

static inline uint64_t read_ticks(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t ticks;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return 0;
#endif
}

/*
 * Returns false if it is time for kontend_clock_renew(). A signal handler that renews the clock
 * meanwhile moves base_ticks past the reading. Loading base_ticks last detects that.
 */
static inline bool clock_read(const struct clock *clock, uint64_t *now_ns)
{
	uint64_t ticks = read_ticks(), base_ns, mult, span_ticks;

	signal_barrier();
	base_ns = clock->base_ns;
	mult = clock->mult;
	span_ticks = clock->span_ticks;
	signal_barrier();
	ticks -= clock->base_ticks;
	*now_ns = base_ns + (ticks * mult >> CLOCK_SHIFT);
	return likely(ticks < span_ticks);
}

/* Start a new span, and return the time. A signal handler must not reenter it. */
uint64_t kontend_clock_renew(struct clock *clock);
/* The same time, straight from the system. */
uint64_t kontend_clock_system_ns(void);

#pragma GCC visibility pop

#endif
