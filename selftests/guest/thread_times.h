/* SPDX-License-Identifier: GPL-2.0-only */
/* Holding the module's accounts of threads' time against the clock. */
#ifndef SELFTESTS_THREAD_TIMES_H
#define SELFTESTS_THREAD_TIMES_H

#include "guest/recording.h"

#define TIMING(...) START(.flags = KONTEND_CONFIG_THREAD_TIMES, __VA_ARGS__)
#define STATE(name) (1U << KONTEND_THREAD_##name)
#define ANY_STATE (~0U)

static inline struct kontend_thread_times read_times(struct kontend *device)
{
	struct kontend_thread_times times = { .size = sizeof(times) };

	MUST(kontend_read_thread_times(device, &times));
	return times;
}

static inline uint64_t time_in(const struct kontend_thread_times *times, unsigned int states)
{
	uint64_t ns = 0;

	for (int state = 0; state < KONTEND_NR_THREAD_STATES; state++)
		ns += states >> state & 1 ? times->ns[state] : 0;
	return ns;
}

struct stretch {
	struct kontend_thread_times times;
	uint64_t inner_ns;
	uint64_t outer_ns;
};

static inline struct stretch watch(struct kontend *device)
{
	struct stretch stretch = { .outer_ns = -monotonic_ns() };

	read_times(device);
	stretch.inner_ns = -monotonic_ns();
	usleep(30000);
	stretch.inner_ns += monotonic_ns();
	stretch.times = read_times(device);
	stretch.outer_ns += monotonic_ns();
	return stretch;
}

/* The recorder has @count threads, which stay in @states. */
static inline struct stretch expect_threads(struct __test_metadata *_metadata,
					    struct kontend *device, uint64_t count,
					    unsigned int states)
{
	struct stretch stretch = watch(device);

	EXPECT_GE(with_clock_error(time_in(&stretch.times, states)), count * stretch.inner_ns);
	EXPECT_LE(time_in(&stretch.times, states), with_clock_error(count * stretch.outer_ns));
	EXPECT_EQ(time_in(&stretch.times, ~states), 0);
	EXPECT_EQ(stretch.times.overflows, 0);
	return stretch;
}

/* A thread that has been joined or reaped may not have left its CPU yet. */
static inline void await_count(struct kontend *device, uint64_t count)
{
	for (int tries = 0; tries < 100; tries++) {
		struct stretch stretch = watch(device);

		if (time_in(&stretch.times, ANY_STATE) <=
		    with_clock_error(count * stretch.outer_ns))
			return;
	}
}

#endif
