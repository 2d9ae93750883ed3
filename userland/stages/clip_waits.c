// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/clip_waits.h"

#include <stdlib.h>

#include "capture/scale.h"
#include "shared/percentile.h"
#include "util/alloc.h"

static struct clip_waits *clip_of(struct capture_sink *sink)
{
	return container_of(sink, struct clip_waits, sink);
}

static int64_t wall_offset(const struct clip_waits *clip, uint32_t node)
{
	return capture_node(clip->capture, node)->wall_offset_ns;
}

static int64_t site_wall_offset(const struct clip_waits *clip, uint32_t site)
{
	return wall_offset(clip, capture_site(clip->capture, site)->node);
}

static bool in_range(const struct clip_waits *clip, int64_t wall_ns)
{
	return wall_ns >= clip->since_ns && wall_ns < clip->until_ns;
}

static int clip_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct clip_waits *clip = clip_of(sink);

	clip->waiters = xgrow(clip->waiters, &clip->waiters_capacity, clip->nr_waiters + 1,
			      sizeof(*waiter));
	clip->waiters[clip->nr_waiters++] = *waiter;
	return 0;
}

/* A wait that ended after the range but had begun by then was open at its end. */
static int keep_if_cut(struct clip_waits *clip, const struct capture_wait *wait, int64_t wall_ns)
{
	const struct capture_waiter waiter = {
		.site = wait->site,
		.cpu = wait->cpu,
		.time_ns = wait->time_ns,
		.elapsed_ns = wait->wait_ns + wait->nested_ns,
	};

	if (wall_ns < clip->until_ns || (uint64_t)(wall_ns - clip->until_ns) >= waiter.elapsed_ns)
		return 0;
	clip->nr_cut++;
	return clip_waiter(&clip->sink, &waiter);
}

static int clip_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct clip_waits *clip = clip_of(sink);

	clip->owed--;
	if (wait->wait_ns < clip->min_wait_ns)
		return 0;
	if (clip->since_ns != INT64_MIN || clip->until_ns != INT64_MAX) {
		int64_t wall_ns = wait->time_ns + site_wall_offset(clip, wait->site);

		if (!in_range(clip, wall_ns))
			return keep_if_cut(clip, wait, wall_ns);
	}
	stats_add_wait(row_table_stats(&clip->event_sums, wait->site, wait->cpu), wait);
	return sink_wait(clip->sink.next, wait);
}

static int clip_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct clip_waits *clip = clip_of(sink);

	clip->lost_events += loss->count;
	if (!in_range(clip, loss->time_ns + wall_offset(clip, loss->node)))
		return 0;
	return sink_loss(clip->sink.next, loss);
}

static int clip_period(struct capture_sink *sink, const struct capture_period *period)
{
	clip_of(sink)->period = *period;
	clip_of(sink)->owed += period->dropped_count;
	return 0;
}

static int clip_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct clip_waits *clip = clip_of(sink);

	clip->owed += row->stats.count;
	if (row->stats.max_ns >= clip->min_wait_ns)
		stats_merge(row_table_stats(&clip->row_sums, row->site, row->cpu), &row->stats);
	return 0;
}

static int clip_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	clip_of(sink)->has_annotations = true;
	return sink_annotation(sink->next, annotation);
}

static int clip_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct clip_waits *clip = clip_of(sink);

	clip->timers =
		xgrow(clip->timers, &clip->timers_capacity, clip->nr_timers + 1, sizeof(*timer));
	clip->timers[clip->nr_timers] = *timer;
	clip->timers[clip->nr_timers++].stats = stats_copy(&timer->stats);
	return 0;
}

static void clear_timers(struct clip_waits *clip)
{
	while (clip->nr_timers)
		stats_clear(&clip->timers[--clip->nr_timers].stats);
}

/* Keep the buckets whose middle reaches the minimum, with their share of the row's time. */
static int emit_estimate(struct clip_waits *clip, const struct capture_row *row)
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
		if (middle >= clip->min_wait_ns || i == all->histogram.nr - 1) {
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
	kept->min_ns = clip->min_wait_ns;
	clip->estimated_waits += kept->count;
	return sink_row(clip->sink.next, &estimate);
}

static int emit_sums(struct clip_waits *clip, const struct row_table *sums)
{
	int error = 0;

	for (uint32_t i = 0; i < row_table_count(sums) && !error; i++) {
		const struct capture_row *row = row_table_row(sums, i);

		if (row->stats.min_ns < clip->min_wait_ns)
			error = emit_estimate(clip, row);
		else
			error = sink_row(clip->sink.next, row);
	}
	return error;
}

/* Pass on the open waits from the @first on, as they were at @end_ns if they had begun. */
static int emit_waiters(struct clip_waits *clip, size_t first, uint64_t end_ns)
{
	int error = 0;

	for (size_t i = first; i < clip->nr_waiters && !error; i++) {
		struct capture_waiter waiter = clip->waiters[i];
		uint64_t early_ns = waiter.time_ns > end_ns ? waiter.time_ns - end_ns : 0;

		if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN) {
			if (early_ns > waiter.elapsed_ns)
				continue;
			waiter.time_ns -= early_ns;
			waiter.elapsed_ns -= early_ns;
		}
		if (waiter.elapsed_ns >= clip->min_wait_ns)
			error = sink_waiter(clip->sink.next, &waiter);
	}
	return error;
}

static int emit_period(struct clip_waits *clip, const struct capture_period *period,
		       const struct row_table *sums)
{
	/* A period's own rows count the waits that the range cuts. */
	size_t first = sums == &clip->row_sums ? clip->nr_cut : 0;
	int error = sink_period(clip->sink.next, period) ?: emit_sums(clip, sums);

	for (size_t i = 0; i < clip->nr_timers && !error; i++)
		error = sink_timer(clip->sink.next, &clip->timers[i]);
	if (!error && period->start_ns != period->end_ns)
		error = emit_waiters(clip, first, period->end_ns);
	return error ?: sink_period_end(clip->sink.next);
}

/* Balance the period's accounts. Did it have an event for every wait? */
static bool balance(struct clip_waits *clip)
{
	int64_t owed = clip->owed -= clip->lost_events;
	bool complete = clip->has_events && !clip->lost_events && owed <= clip->owed_before;

	/* What was lost need not all have been waits. */
	if (clip->lost_events && clip->has_annotations && owed < 0)
		clip->owed = 0;
	if (!complete)
		clip->owed_before = owed > 0 ? owed : 0;
	clip->lost_events = 0;
	return complete;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

static int clip_period_end(struct capture_sink *sink)
{
	struct clip_waits *clip = clip_of(sink);
	const struct capture_period *period = &clip->period;
	int64_t offset = wall_offset(clip, period->node);
	int64_t start = period->start_ns + offset, end = period->end_ns + offset;
	int64_t from = clamp(clip->since_ns, start, end), to = clamp(clip->until_ns, from, end);
	bool touched = from < to || in_range(clip, start), complete = balance(clip);
	struct capture_period cut = {
		.node = period->node,
		.blind = touched ? period->blind : 0,
		.start_ns = from - offset,
		.end_ns = to - offset,
		.missed = touched ? period->missed : 0,
	};
	int error = 0;

	if (!touched)
		clear_timers(clip);
	if (touched && !complete) {
		clip->widened_ns += (end - start) - (to - from);
		error = emit_period(clip, period, &clip->row_sums);
	} else if (touched || row_table_count(&clip->event_sums)) {
		/* An event can be stored with a neighbour of the period that it ended in. */
		error = emit_period(clip, &cut, &clip->event_sums);
	}
	row_table_clear(&clip->event_sums);
	row_table_clear(&clip->row_sums);
	clear_timers(clip);
	clip->nr_waiters = 0;
	clip->nr_cut = 0;
	return error;
}

void clip_waits_init(struct clip_waits *clip, const struct capture *capture,
		     const struct filter *filter, bool has_events, struct capture_sink *next)
{
	*clip = (struct clip_waits){
		.sink.wait = clip_wait,
		.sink.loss = clip_loss,
		.sink.period = clip_period,
		.sink.row = clip_row,
		.sink.waiter = clip_waiter,
		.sink.period_end = clip_period_end,
		.sink.annotation = clip_annotation,
		.sink.timer = clip_timer,
		.sink.next = &clip->annotations.sink,
		.capture = capture,
		.min_wait_ns = filter->min_wait_ns,
		.since_ns = filter->since_ns ?: INT64_MIN,
		.until_ns = filter->until_ns ?: INT64_MAX,
		.has_events = has_events,
	};
	clip_annotations_init(&clip->annotations, capture, clip->since_ns, clip->until_ns, next);
}

void clip_waits_clear(struct clip_waits *clip)
{
	row_table_clear(&clip->event_sums);
	row_table_clear(&clip->row_sums);
	clear_timers(clip);
	clip_annotations_clear(&clip->annotations);
	free(clip->timers);
	free(clip->waiters);
}
