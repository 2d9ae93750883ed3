/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How measurements travel: a source (the live machine, or files) adds names to a
 * capture's dictionary and pushes rows and events into a sink (a summary, a file,
 * a format that prints as it goes). Nothing in between keeps the events.
 *
 * Times are nanoseconds of the node's CLOCK_MONOTONIC.
 */
#ifndef CAPTURE_STREAM_H
#define CAPTURE_STREAM_H

#include "capture/capture.h"

/* A stretch of time, and what its rows do not hold. */
struct capture_period {
	uint32_t node;
	uint32_t blind; /* KONTEND_BLIND_* */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t dropped_count;
	uint64_t dropped_wait_ns;
	uint64_t dropped_spin_ns;
	uint64_t missed;
};

/* The waits of one site that ended on one CPU in one period. */
struct capture_row {
	uint32_t site;
	uint32_t cpu;
	uint64_t count;
	uint64_t failed;
	uint64_t wait_ns;
	uint64_t spin_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	uint32_t first_bucket;
	uint32_t nr_buckets;
	const uint32_t *buckets;
};

/* One wait. Where there are rows too, they already count it. */
struct capture_event {
	uint32_t site;
	uint32_t cpu;
	uint64_t time_ns; /* its end */
	uint64_t seq;
	uint64_t wait_ns;
	uint64_t spin_ns;
	uint64_t nested_ns;
	int32_t result;
};

/* Events that a ring lost. */
struct capture_loss {
	uint32_t node;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t count;
	uint32_t reason; /* KONTEND_LOSS_* */
	uint32_t reserved;
};

#define CAPTURE_ELAPSED_UNKNOWN UINT64_MAX

/* A wait that was open at @time_ns. */
struct capture_waiter {
	uint32_t site;
	uint32_t cpu;
	uint32_t holder_stack;
	uint32_t reserved;
	uint64_t time_ns;
	uint64_t wait_id;
	uint64_t elapsed_ns;
};

/*
 * Embed this in the consumer. For each period a source calls event() and loss() in
 * time order, then period(), row() for each of its rows, waiter() for each wait
 * open at its end (if it looked), and period_end(). A callback may be NULL, must
 * copy what it keeps, and stops the source by returning a negative errno.
 */
struct capture_sink {
	int (*event)(struct capture_sink *sink, const struct capture_event *event);
	int (*loss)(struct capture_sink *sink, const struct capture_loss *loss);
	int (*period)(struct capture_sink *sink, const struct capture_period *period);
	int (*row)(struct capture_sink *sink, const struct capture_row *row);
	int (*waiter)(struct capture_sink *sink, const struct capture_waiter *waiter);
	int (*period_end)(struct capture_sink *sink);
};

/* Call a sink's callback, if it has one. */
static inline int sink_event(struct capture_sink *sink, const struct capture_event *event)
{
	return sink->event ? sink->event(sink, event) : 0;
}

static inline int sink_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return sink->loss ? sink->loss(sink, loss) : 0;
}

static inline int sink_period(struct capture_sink *sink, const struct capture_period *period)
{
	return sink->period ? sink->period(sink, period) : 0;
}

static inline int sink_row(struct capture_sink *sink, const struct capture_row *row)
{
	return sink->row ? sink->row(sink, row) : 0;
}

static inline int sink_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return sink->waiter ? sink->waiter(sink, waiter) : 0;
}

static inline int sink_period_end(struct capture_sink *sink)
{
	return sink->period_end ? sink->period_end(sink) : 0;
}

#endif
