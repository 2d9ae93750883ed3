/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The period in progress: what has been measured and not yet emitted. */
#ifndef SOURCE_OPEN_PERIOD_H
#define SOURCE_OPEN_PERIOD_H

#include "capture/row_table.h"

struct names;

struct open_period {
	struct capture_period period;
	struct capture_sink sink; /* takes rows, waits to add to them, timers, waiters, holds */
	/* private: */
	struct row_table rows;
	struct row_table holds;
	struct capture_timer *timers; /* with their own buckets */
	size_t nr_timers;
	size_t timers_capacity;
	struct capture_waiter *waiters;
	size_t nr_waiters;
	size_t waiters_capacity;
};

void open_period_init(struct open_period *open);
void open_period_destroy(struct open_period *open);

/* Does it list a wait of the module's that began before @time_ns, or that nothing times? */
bool open_period_has_older(const struct open_period *open, const struct capture *capture,
			   uint64_t time_ns);

/* Give its rows, holds and waiters the names that their locks have by now. */
void open_period_settle(struct open_period *open, struct names *names);
/* If it has waiters, move them into a period of no length at its start, and emit that. */
int open_period_emit_start(struct open_period *open, struct capture_sink *sink);
/* Emit the period to @sink, and begin an empty one where it ended. */
int open_period_emit(struct open_period *open, struct capture_sink *sink);

#endif
