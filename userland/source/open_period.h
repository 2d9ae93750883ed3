/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The period in progress: what has been measured and not yet passed on. */
#ifndef SOURCE_OPEN_PERIOD_H
#define SOURCE_OPEN_PERIOD_H

#include "capture/row_table.h"

struct pending {
	struct capture_period period;
	struct capture_sink sink; /* takes rows, waits to add to them, timers and waiters */
	/* private: */
	struct row_table rows;
	struct capture_timer *timers; /* with their own buckets */
	size_t nr_timers;
	size_t timers_capacity;
	struct capture_waiter *waiters;
	size_t nr_waiters;
	size_t waiters_capacity;
};

void pending_init(struct pending *pending);
void pending_destroy(struct pending *pending);

/* Pass the period to @sink, and begin an empty one where it ended. */
int pending_pass_on(struct pending *pending, struct capture_sink *sink);

#endif
