// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/held_period.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static struct held_period *held_of(struct capture_sink *sink)
{
	return container_of(sink, struct held_period, sink);
}

static int hold_period(struct capture_sink *sink, const struct capture_period *period)
{
	held_of(sink)->period = *period;
	return 0;
}

static void grow_buckets(struct held_period *held, size_t count)
{
	uint64_t *counts = xgrow(held->buckets, &held->buckets_capacity, count, sizeof(*counts));

	held->buckets = counts;
	for (size_t i = 0; i < held->nr_rows; i++) {
		held->rows[i].stats.histogram.counts = counts;
		counts += held->rows[i].stats.histogram.nr;
	}
}

static int hold_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct held_period *held = held_of(sink);
	const struct histogram *histogram = &row->stats.histogram;
	uint64_t *counts;

	if (held->nr_buckets + histogram->nr >= held->buckets_capacity)
		grow_buckets(held, held->nr_buckets + histogram->nr + 1);
	counts = held->buckets + held->nr_buckets;
	if (histogram->nr)
		memcpy(counts, histogram->counts, histogram->nr * sizeof(*counts));
	held->nr_buckets += histogram->nr;

	held->rows = xgrow(held->rows, &held->rows_capacity, held->nr_rows + 1, sizeof(*row));
	held->rows[held->nr_rows] = *row;
	held->rows[held->nr_rows++].stats.histogram.counts = counts;
	return 0;
}

static int hold_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct held_period *held = held_of(sink);
	struct capture_timer copy = *timer;

	copy.stats = stats_copy(&timer->stats);
	held->timers =
		xgrow(held->timers, &held->timers_capacity, held->nr_timers + 1, sizeof(copy));
	held->timers[held->nr_timers++] = copy;
	return 0;
}

static int hold_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct held_period *held = held_of(sink);

	held->waiters = xgrow(held->waiters, &held->waiters_capacity, held->nr_waiters + 1,
			      sizeof(*waiter));
	held->waiters[held->nr_waiters++] = *waiter;
	return 0;
}

static int take_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	row_table_add_hold(&held_of(sink)->holds, hold);
	return 0;
}

void held_period_init(struct held_period *held, struct capture_sink *next)
{
	*held = (struct held_period){
		.sink.next = next,
		.sink.period = hold_period,
		.sink.row = hold_row,
		.sink.timer = hold_timer,
		.sink.waiter = hold_waiter,
		.sink.hold = take_hold,
	};
}

void held_period_drop_whole(struct held_period *held)
{
	while (held->nr_timers)
		stats_clear(&held->timers[--held->nr_timers].stats);
	row_table_clear(&held->holds);
}

void held_period_clear(struct held_period *held)
{
	held_period_drop_whole(held);
	held->nr_rows = 0;
	held->nr_buckets = 0;
	held->nr_waiters = 0;
}

void held_period_destroy(struct held_period *held)
{
	held_period_clear(held);
	free(held->rows);
	free(held->buckets);
	free(held->timers);
	free(held->waiters);
}

int held_period_emit(struct held_period *held)
{
	struct capture_sink *next = held->sink.next;
	int err = sink_period(next, &held->period);

	for (size_t i = 0; i < held->nr_rows && !err; i++)
		err = sink_row(next, &held->rows[i]);
	for (size_t i = 0; i < held->nr_timers && !err; i++)
		err = sink_timer(next, &held->timers[i]);
	for (size_t i = 0; i < held->nr_waiters && !err; i++)
		err = sink_waiter(next, &held->waiters[i]);
	if (!err)
		err = row_table_emit_holds(&held->holds, next);
	held_period_clear(held);
	return err ?: sink_period_end(next);
}

void held_period_keep_ids(const struct held_period *held, struct id_set *kept)
{
	for (size_t i = 0; i < held->nr_rows; i++)
		id_set_add(kept, CAPTURE_SITE, held->rows[i].site);
	waiters_keep_ids(held->waiters, held->nr_waiters, kept);
	row_table_keep_ids(&held->holds, kept);
}
