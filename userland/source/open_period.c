// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/open_period.h"

#include <stdlib.h>

#include "util/alloc.h"

static struct stats *find_row(struct capture_sink *sink, uint32_t site, uint32_t cpu)
{
	return row_table_stats(&container_of(sink, struct pending, sink)->rows, site, cpu);
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	stats_merge(find_row(sink, row->site, row->cpu), &row->stats);
	return 0;
}

static int add_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	stats_add_wait(find_row(sink, wait->site, wait->cpu), wait);
	return 0;
}

static int add_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct pending *pending = container_of(sink, struct pending, sink);

	pending->timers = xgrow(pending->timers, &pending->timers_capacity, pending->nr_timers + 1,
				sizeof(*timer));
	pending->timers[pending->nr_timers] = *timer;
	pending->timers[pending->nr_timers++].stats = stats_copy(&timer->stats);
	return 0;
}

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct pending *pending = container_of(sink, struct pending, sink);

	pending->waiters = xgrow(pending->waiters, &pending->waiters_capacity,
				 pending->nr_waiters + 1, sizeof(*waiter));
	pending->waiters[pending->nr_waiters++] = *waiter;
	return 0;
}

void pending_init(struct pending *pending)
{
	*pending = (struct pending){
		.sink = { .row = add_row,
			  .wait = add_event,
			  .timer = add_timer,
			  .waiter = add_waiter },
	};
}

static void clear(struct pending *pending)
{
	row_table_clear(&pending->rows);
	while (pending->nr_timers)
		stats_clear(&pending->timers[--pending->nr_timers].stats);
	pending->nr_waiters = 0;
}

void pending_destroy(struct pending *pending)
{
	clear(pending);
	free(pending->timers);
	free(pending->waiters);
}

int pending_pass_on(struct pending *pending, struct capture_sink *sink)
{
	int err = sink_period(sink, &pending->period);

	if (!err)
		err = row_table_emit(&pending->rows, sink);
	for (size_t i = 0; i < pending->nr_timers && !err; i++)
		err = sink_timer(sink, &pending->timers[i]);
	for (size_t i = 0; i < pending->nr_waiters && !err; i++)
		err = sink_waiter(sink, &pending->waiters[i]);
	if (!err)
		err = sink_period_end(sink);

	clear(pending);
	pending->period = (struct capture_period){
		.node = pending->period.node,
		.start_ns = pending->period.end_ns,
	};
	return err;
}
