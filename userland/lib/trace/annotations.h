/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes the default profiler's intervals and counters to the rings, whatever the threshold. */
#ifndef LIB_TRACE_ANNOTATIONS_H
#define LIB_TRACE_ANNOTATIONS_H

#include <linux/kontend_annotation.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

static inline unsigned int fit_level(unsigned int level)
{
	return level < KONTEND_LEVEL_IMPORTANT ? level : KONTEND_LEVEL_IMPORTANT;
}

void kontend_write_interval(uint32_t name, uint64_t start_ns, uint64_t end_ns, unsigned int level);
void kontend_write_counter(uint32_t name, int64_t value);

/* Intervals that had no ring to go to, since this was last cleared. */
extern uint64_t kontend_ringless_intervals;

#pragma GCC visibility pop

#endif
