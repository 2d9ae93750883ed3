// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/clip_waits.h"

#include <stdlib.h>

#include "capture/scale.h"
#include "shared/percentile.h"
#include "util/alloc.h"

static struct refine *refine_of(struct capture_sink *sink)
{
	return container_of(sink, struct refine, sink);
}

static int64_t wall_offset(const struct refine *refine, uint32_t node)
{
	return capture_node(refine->capture, node)->wall_offset_ns;
}

static int64_t site_wall_offset(const struct refine *refine, uint32_t site)
{
	return wall_offset(refine, capture_site(refine->capture, site)->node);
}

static bool in_range(const struct refine *refine, int64_t wall_ns)
{
	return wall_ns >= refine->since_ns && wall_ns < refine->until_ns;
}

static int refine_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct refine *refine = refine_of(sink);

	refine->waiters = xgrow(refine->waiters, &refine->waiters_capacity, refine->nr_waiters + 1,
				sizeof(*waiter));
	refine->waiters[refine->nr_waiters++] = *waiter;
	return 0;
}

/* A wait that ended after the range but had begun by then was open at its end. */
static int keep_if_cut(struct refine *refine, const struct capture_wait *wait, int64_t wall_ns)
{
	const struct capture_waiter waiter = {
		.site = wait->site,
		.cpu = wait->cpu,
		.time_ns = wait->time_ns,
		.elapsed_ns = wait->wait_ns + wait->nested_ns,
	};

	if (wall_ns < refine->until_ns ||
	    (uint64_t)(wall_ns - refine->until_ns) >= waiter.elapsed_ns)
		return 0;
	refine->nr_cut++;
	return refine_waiter(&refine->sink, &waiter);
}

static int refine_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct refine *refine = refine_of(sink);

	refine->owed--;
	if (wait->wait_ns < refine->min_wait_ns)
		return 0;
	if (refine->since_ns != INT64_MIN || refine->until_ns != INT64_MAX) {
		int64_t wall_ns = wait->time_ns + site_wall_offset(refine, wait->site);

		if (!in_range(refine, wall_ns))
			return keep_if_cut(refine, wait, wall_ns);
	}
	stats_add_wait(row_table_stats(&refine->event_sums, wait->site, wait->cpu), wait);
	return sink_wait(refine->sink.next, wait);
}

static int refine_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct refine *refine = refine_of(sink);

	refine->lost_events += loss->count;
	if (!in_range(refine, loss->time_ns + wall_offset(refine, loss->node)))
		return 0;
	return sink_loss(refine->sink.next, loss);
}

static int refine_period(struct capture_sink *sink, const struct capture_period *period)
{
	refine_of(sink)->period = *period;
	refine_of(sink)->owed += period->dropped_count;
	return 0;
}

static int refine_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct refine *refine = refine_of(sink);

	refine->owed += row->stats.count;
	if (row->stats.max_ns >= refine->min_wait_ns)
		stats_merge(row_table_stats(&refine->row_sums, row->site, row->cpu), &row->stats);
	return 0;
}

static int refine_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	refine_of(sink)->has_annotations = true;
	return sink_annotation(sink->next, annotation);
}

static int refine_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct refine *refine = refine_of(sink);

	refine->timers = xgrow(refine->timers, &refine->timers_capacity, refine->nr_timers + 1,
			       sizeof(*timer));
	refine->timers[refine->nr_timers] = *timer;
	refine->timers[refine->nr_timers++].stats = stats_copy(&timer->stats);
	return 0;
}

static void clear_timers(struct refine *refine)
{
	while (refine->nr_timers)
		stats_clear(&refine->timers[--refine->nr_timers].stats);
}

/* Keep the buckets whose middle reaches the minimum, with their share of the row's time. */
static int pass_estimate(struct refine *refine, const struct capture_row *row)
{
	const struct stats *all = &row->stats;
	struct capture_row estimate = *row;
	struct stats *kept = &estimate.stats;
	double all_ns = 0, kept_ns = 0;

	kept->count = 0;
	for (uint32_t i = 0; i < all->histogram.nr; i++) {
		uint64_t middle =
			kontend_bucket_middle(all->histogram.first + i, all->min_ns, all->max_ns);
		uint64_t count = all->histogram.counts[i];

		all_ns += (double)middle * count;
		if (middle >= refine->min_wait_ns || i == all->histogram.nr - 1) {
			kept_ns += (double)middle * count;
			kept->count += count;
		} else {
			kept->histogram.first++;
			kept->histogram.counts++;
			kept->histogram.nr--;
		}
	}
	if (!kept->count || !all->count || !all_ns)
		return 0;
	kept->failed = share_of(all->failed, (double)kept->count / all->count);
	kept->wait_ns = share_of(all->wait_ns, kept_ns / all_ns);
	kept->spin_ns = share_of(all->spin_ns, kept_ns / all_ns);
	kept->min_ns = refine->min_wait_ns;
	refine->estimated_waits += kept->count;
	return sink_row(refine->sink.next, &estimate);
}

static int pass_sums(struct refine *refine, const struct row_table *sums)
{
	int error = 0;

	for (uint32_t i = 0; i < row_table_count(sums) && !error; i++) {
		const struct capture_row *row = row_table_row(sums, i);

		if (row->stats.min_ns < refine->min_wait_ns)
			error = pass_estimate(refine, row);
		else
			error = sink_row(refine->sink.next, row);
	}
	return error;
}

/* Pass on the open waits from the @first on, as they were at @end_ns if they had begun. */
static int pass_waiters(struct refine *refine, size_t first, uint64_t end_ns)
{
	int error = 0;

	for (size_t i = first; i < refine->nr_waiters && !error; i++) {
		struct capture_waiter waiter = refine->waiters[i];
		uint64_t early_ns = waiter.time_ns > end_ns ? waiter.time_ns - end_ns : 0;

		if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN) {
			if (early_ns > waiter.elapsed_ns)
				continue;
			waiter.time_ns -= early_ns;
			waiter.elapsed_ns -= early_ns;
		}
		if (waiter.elapsed_ns >= refine->min_wait_ns)
			error = sink_waiter(refine->sink.next, &waiter);
	}
	return error;
}

static int pass_period(struct refine *refine, const struct capture_period *period,
		       const struct row_table *sums)
{
	/* A period's own rows count the waits that the range cuts. */
	size_t first = sums == &refine->row_sums ? refine->nr_cut : 0;
	int error = sink_period(refine->sink.next, period) ?: pass_sums(refine, sums);

	for (size_t i = 0; i < refine->nr_timers && !error; i++)
		error = sink_timer(refine->sink.next, &refine->timers[i]);
	if (!error && period->start_ns != period->end_ns)
		error = pass_waiters(refine, first, period->end_ns);
	return error ?: sink_period_end(refine->sink.next);
}

/* Balance the period's accounts. Did it have an event for every wait? */
static bool settle(struct refine *refine)
{
	int64_t owed = refine->owed -= refine->lost_events;
	bool complete = refine->has_events && !refine->lost_events && owed <= refine->owed_before;

	/* What was lost need not all have been waits. */
	if (refine->lost_events && refine->has_annotations && owed < 0)
		refine->owed = 0;
	if (!complete)
		refine->owed_before = owed > 0 ? owed : 0;
	refine->lost_events = 0;
	return complete;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

static int refine_period_end(struct capture_sink *sink)
{
	struct refine *refine = refine_of(sink);
	const struct capture_period *period = &refine->period;
	int64_t offset = wall_offset(refine, period->node);
	int64_t start = period->start_ns + offset, end = period->end_ns + offset;
	int64_t from = clamp(refine->since_ns, start, end), to = clamp(refine->until_ns, from, end);
	bool touched = from < to || in_range(refine, start), complete = settle(refine);
	struct capture_period cut = {
		.node = period->node,
		.blind = touched ? period->blind : 0,
		.start_ns = from - offset,
		.end_ns = to - offset,
		.missed = touched ? period->missed : 0,
	};
	int error = 0;

	if (!touched)
		clear_timers(refine);
	if (touched && !complete) {
		refine->widened_ns += (end - start) - (to - from);
		error = pass_period(refine, period, &refine->row_sums);
	} else if (touched || row_table_count(&refine->event_sums)) {
		/* An event can be stored with a neighbour of the period that it ended in. */
		error = pass_period(refine, &cut, &refine->event_sums);
	}
	row_table_clear(&refine->event_sums);
	row_table_clear(&refine->row_sums);
	clear_timers(refine);
	refine->nr_waiters = 0;
	refine->nr_cut = 0;
	return error;
}

void refine_init(struct refine *refine, const struct capture *capture, const struct filter *filter,
		 bool has_events, struct capture_sink *next)
{
	*refine = (struct refine){
		.sink.wait = refine_event,
		.sink.loss = refine_loss,
		.sink.period = refine_period,
		.sink.row = refine_row,
		.sink.waiter = refine_waiter,
		.sink.period_end = refine_period_end,
		.sink.annotation = refine_annotation,
		.sink.timer = refine_timer,
		.sink.next = &refine->window.sink,
		.capture = capture,
		.min_wait_ns = filter->min_wait_ns,
		.since_ns = filter->since_ns ?: INT64_MIN,
		.until_ns = filter->until_ns ?: INT64_MAX,
		.has_events = has_events,
	};
	window_init(&refine->window, capture, refine->since_ns, refine->until_ns, next);
}

void refine_clear(struct refine *refine)
{
	row_table_clear(&refine->event_sums);
	row_table_clear(&refine->row_sums);
	clear_timers(refine);
	window_clear(&refine->window);
	free(refine->timers);
	free(refine->waiters);
}
