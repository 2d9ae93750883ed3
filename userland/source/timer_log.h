/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Timers only ever add up. This remembers their last readings, to tell what a period added. */
#ifndef SOURCE_TIMER_LOG_H
#define SOURCE_TIMER_LOG_H

#include "capture/stream.h"
#include "util/intern.h"

/* All zero is empty. */
struct timer_log {
	struct intern readings;
};

void timer_log_clear(struct timer_log *log);

/*
 * Turn @timer, which holds all that the timer @id has measured, into what it has measured
 * since it was last here. Its buckets go to @buckets. False if it is not new and has not moved.
 */
bool timer_log_update(struct timer_log *log, uint64_t id, struct capture_timer *timer,
		      uint64_t buckets[KONTEND_NR_BUCKETS]);

#endif
