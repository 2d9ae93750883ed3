// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/open_period.h"

#include <stdlib.h>

#include "capture/lock_types.h"
#include "names/names.h"
#include "util/alloc.h"

static struct stats *find_row(struct capture_sink *sink, uint32_t site, uint32_t cpu)
{
	return row_table_stats(&container_of(sink, struct open_period, sink)->rows, site, cpu);
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	stats_merge(find_row(sink, row->site, row->cpu), &row->stats);
	return 0;
}

static int add_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	stats_add_wait(find_row(sink, wait->site, wait->cpu), wait);
	return 0;
}

static int add_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct open_period *open = container_of(sink, struct open_period, sink);

	open->timers =
		xgrow(open->timers, &open->timers_capacity, open->nr_timers + 1, sizeof(*timer));
	open->timers[open->nr_timers] = *timer;
	open->timers[open->nr_timers++].stats = stats_copy(&timer->stats);
	return 0;
}

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct open_period *open = container_of(sink, struct open_period, sink);

	open->waiters = xgrow(open->waiters, &open->waiters_capacity, open->nr_waiters + 1,
			      sizeof(*waiter));
	open->waiters[open->nr_waiters++] = *waiter;
	return 0;
}

static int add_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	row_table_add_hold(&container_of(sink, struct open_period, sink)->holds, hold);
	return 0;
}

void open_period_init(struct open_period *open)
{
	*open = (struct open_period){
		.sink = { .row = add_row,
			  .wait = add_wait,
			  .timer = add_timer,
			  .waiter = add_waiter,
			  .hold = add_hold },
	};
}

static void clear(struct open_period *open)
{
	row_table_clear(&open->rows);
	row_table_clear(&open->holds);
	while (open->nr_timers)
		stats_clear(&open->timers[--open->nr_timers].stats);
	open->nr_waiters = 0;
}

void open_period_destroy(struct open_period *open)
{
	clear(open);
	free(open->timers);
	free(open->waiters);
}

bool open_period_has_older(const struct open_period *open, const struct capture *capture,
			   uint64_t time_ns)
{
	for (size_t i = 0; i < open->nr_waiters; i++) {
		const struct capture_waiter *waiter = &open->waiters[i];

		if (site_is_from_module(capture_site(capture, waiter->site)) &&
		    ((waiter->flags & WAITER_IS_UNTIMED) ||
		     waiter->elapsed_ns > waiter->time_ns - time_ns))
			return true;
	}
	return false;
}

static bool are_settled(const struct row_table *rows, struct names *names)
{
	for (uint32_t i = 0; i < row_table_count(rows); i++) {
		uint32_t site = row_table_row(rows, i)->site;

		if (names_settle_site(names, site) != site)
			return false;
	}
	return true;
}

/* A second table doubles the memory of a period, and few periods need one. */
static void settle_rows(struct row_table *table, struct names *names)
{
	struct row_table rows = *table;

	if (are_settled(table, names))
		return;
	*table = (struct row_table){ 0 };
	for (uint32_t i = 0; i < row_table_count(&rows); i++) {
		const struct capture_row *row = row_table_row(&rows, i);

		stats_merge(row_table_stats(table, names_settle_site(names, row->site), row->cpu),
			    &row->stats);
	}
	row_table_clear(&rows);
}

void open_period_settle(struct open_period *open, struct names *names)
{
	settle_rows(&open->rows, names);
	settle_rows(&open->holds, names);
	for (size_t i = 0; i < open->nr_waiters; i++)
		open->waiters[i].site = names_settle_site(names, open->waiters[i].site);
}

static int emit_waiters(struct open_period *open, struct capture_sink *sink)
{
	int err = 0;

	for (size_t i = 0; i < open->nr_waiters && !err; i++)
		err = sink_waiter(sink, &open->waiters[i]);
	open->nr_waiters = 0;
	return err;
}

int open_period_emit_start(struct open_period *open, struct capture_sink *sink)
{
	const struct capture_period start = {
		.node = open->period.node,
		.start_ns = open->period.start_ns,
		.end_ns = open->period.start_ns,
	};

	if (!open->nr_waiters)
		return 0;
	return sink_period(sink, &start) ?: emit_waiters(open, sink) ?: sink_period_end(sink);
}

int open_period_emit(struct open_period *open, struct capture_sink *sink)
{
	int err = sink_period(sink, &open->period);

	if (!err)
		err = row_table_emit(&open->rows, sink);
	for (size_t i = 0; i < open->nr_timers && !err; i++)
		err = sink_timer(sink, &open->timers[i]);
	if (!err)
		err = emit_waiters(open, sink);
	if (!err)
		err = row_table_emit_holds(&open->holds, sink) ?: sink_period_end(sink);

	clear(open);
	open->period = (struct capture_period){
		.node = open->period.node,
		.start_ns = open->period.end_ns,
	};
	return err;
}
