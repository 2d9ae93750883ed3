// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/open_period.h"

#include <stdlib.h>
#include <string.h>

#include "capture/stats.h"
#include "util/alloc.h"

struct row_key {
	uint32_t site;
	uint32_t cpu;
	uint32_t part; /* a row's buckets have 32 bits, so a larger sum takes several rows */
};

/* The sums that have room for @count more waits. */
static struct stats *find_row(struct capture_sink *sink, uint32_t site, uint32_t cpu,
			      uint64_t count)
{
	struct pending *pending = container_of(sink, struct pending, sink);
	struct row_key key = { .site = site, .cpu = cpu };
	struct stats *stats;

	do {
		stats = intern_get(&pending->rows, &key, sizeof(key), NULL);
		key.part++;
	} while (stats->count && stats->count + count > UINT32_MAX);
	return stats;
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	stats_add_row(find_row(sink, row->site, row->cpu, row->count), row);
	return 0;
}

static int add_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	stats_add_wait(find_row(sink, wait->site, wait->cpu, 1), wait);
	return 0;
}

static int add_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct pending *pending = container_of(sink, struct pending, sink);
	uint64_t *buckets = xcalloc(timer->nr_buckets + 1, sizeof(*buckets));

	pending->timers = xgrow(pending->timers, &pending->timers_capacity, pending->nr_timers + 1,
				sizeof(*timer));
	pending->timers[pending->nr_timers] = *timer;
	pending->timers[pending->nr_timers++].buckets =
		memcpy(buckets, timer->buckets, timer->nr_buckets * sizeof(*buckets));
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
		.rows.value_size = sizeof(struct stats),
	};
}

static void clear(struct pending *pending)
{
	for (uint32_t i = 0; i < pending->rows.count; i++)
		stats_clear(intern_value(&pending->rows, i));
	intern_clear(&pending->rows);
	while (pending->nr_timers)
		free((void *)pending->timers[--pending->nr_timers].buckets);
	pending->nr_waiters = 0;
}

void pending_destroy(struct pending *pending)
{
	clear(pending);
	free(pending->timers);
	free(pending->waiters);
}

static int pass_row(const struct row_key *key, const struct stats *stats, struct capture_sink *sink)
{
	uint32_t buckets[KONTEND_NR_BUCKETS];
	struct capture_row row = { .site = key->site, .cpu = key->cpu };

	stats_to_row(stats, &row, buckets);
	return sink_row(sink, &row);
}

int pending_pass_on(struct pending *pending, struct capture_sink *sink)
{
	const struct intern *rows = &pending->rows;
	int err = sink_period(sink, &pending->period);

	for (uint32_t i = 0; i < rows->count && !err; i++)
		err = pass_row(intern_key(rows, i, NULL), intern_value(rows, i), sink);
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
