/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Units of time and the system's clocks. All of it is safe in a signal handler. */
#ifndef OS_CLOCK_H
#define OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Read what this time namespace adds to CLOCK_MONOTONIC. If unknown, @offset_ns is left alone. */
void kontend_read_time_offset(int64_t *offset_ns) __attribute__((visibility("hidden")));

#endif
