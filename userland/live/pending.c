// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/pending.h"

#include <stdlib.h>

#include "capture/histogram.h"
#include "util/alloc.h"

struct row_key {
	uint32_t site;
	uint32_t cpu;
	uint32_t part; /* a row's buckets have 32 bits, so a larger sum takes several rows */
};

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct pending *pending = container_of(sink, struct pending, sink);
	struct row_key key = { .site = row->site, .cpu = row->cpu };
	struct stats *stats;

	do {
		stats = intern_get(&pending->rows, &key, sizeof(key), NULL);
		key.part++;
	} while (stats->count && stats->count + row->count > UINT32_MAX);
	stats_add_row(stats, row);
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
		.sink = { .row = add_row, .waiter = add_waiter },
		.rows.value_size = sizeof(struct stats),
	};
}

static void clear(struct pending *pending)
{
	for (uint32_t i = 0; i < pending->rows.count; i++)
		stats_clear(intern_value(&pending->rows, i));
	intern_clear(&pending->rows);
	pending->nr_waiters = 0;
}

void pending_destroy(struct pending *pending)
{
	clear(pending);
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
