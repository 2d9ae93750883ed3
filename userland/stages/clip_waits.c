// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/clip_waits.h"

#include <sys/param.h>

#include "capture/spin_watch.h"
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

static void note_length(struct clip_waits *clip, uint32_t site, uint64_t ns)
{
	if (clip->min_wait_ns && ns >= clip->min_wait_ns)
		lock_set_add(&clip->long_waits, clip->capture, site);
}

static int clip_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	note_length(clip_of(sink), waiter->site, waiter->elapsed_ns);
	return sink_waiter(&clip_of(sink)->held.sink, waiter);
}

/* A wait that ended after the range but had begun by then was open at its end. */
static int keep_if_cut(struct clip_waits *clip, const struct capture_wait *wait, int64_t wall_ns)
{
	struct capture_waiter waiter = waiter_at_end(wait);
	int64_t until_ns = MAX(clip->until_ns, clip->emitted_end_ns);

	if (wall_ns < until_ns || (uint64_t)(wall_ns - until_ns) >= waiter.elapsed_ns)
		return 0;
	/* Waits with no thread are told apart by this alone. */
	if (!capture_task(clip->capture, capture_site(clip->capture, wait->site)->waiter)->tid)
		waiter.wait_id = wait->time_ns;
	waiter.flags |= WAITER_IS_REWOUND;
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

		if (wall_ns <= clip->floor_ns)
			return 0;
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
	note_length(clip, row->site, row->stats.max_ns);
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
	return sink_timer(&clip_of(sink)->held.sink, timer);
}

static int clip_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct clip_waits *clip = clip_of(sink);

	if (clip->min_wait_ns && !lock_set_may_have(&clip->long_waits, clip->capture, hold->site))
		return 0;
	return sink_hold(&clip->held.sink, hold);
}

/* Keep the buckets whose middle reaches the minimum, with their share of the row's time. */
static int keep_estimate(struct clip_waits *clip, const struct capture_row *row)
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
	return sink_row(&clip->held.sink, &estimate);
}

static int keep_sums(struct clip_waits *clip, const struct row_table *sums)
{
	int error = 0;

	for (uint32_t i = 0; i < row_table_count(sums) && !error; i++) {
		const struct capture_row *row = row_table_row(sums, i);

		if (row->stats.min_ns < clip->min_wait_ns)
			error = keep_estimate(clip, row);
		else
			error = sink_row(&clip->held.sink, row);
	}
	return error;
}

/* Keep the open waits from the @first on, as they were at @end_ns if they had begun. */
static void rewind_waiters(struct clip_waits *clip, size_t first, uint64_t end_ns)
{
	struct held_period *held = &clip->held;
	size_t kept = 0;

	for (size_t i = first; i < held->nr_waiters; i++) {
		struct capture_waiter waiter = held->waiters[i];
		uint64_t early_ns = waiter.time_ns > end_ns ? waiter.time_ns - end_ns : 0;

		if (waiter.elapsed_ns < clip->min_wait_ns || early_ns > waiter.elapsed_ns)
			continue;
		waiter.time_ns -= early_ns;
		waiter.flags |= early_ns ? WAITER_IS_REWOUND : 0;
		if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
			waiter.elapsed_ns -= early_ns;
		held->waiters[kept++] = waiter;
	}
	held->nr_waiters = kept;
}

/* The list that ended the period before the range is that of the waits open at its start. */
static void keep_as_start(struct clip_waits *clip)
{
	held_period_clear(&clip->start);
	clip->start.period = (struct capture_period){
		.node = clip->period.node,
		.start_ns = clip->period.end_ns,
		.end_ns = clip->period.end_ns,
	};
	rewind_waiters(clip, clip->nr_cut, clip->period.end_ns);
	for (size_t i = 0; i < clip->held.nr_waiters; i++)
		sink_waiter(&clip->start.sink, &clip->held.waiters[i]);
}

static int emit_period(struct clip_waits *clip, const struct capture_period *period,
		       const struct row_table *sums)
{
	int error = 0;

	if (clip->start.nr_waiters && clip->start.period.end_ns == period->start_ns)
		error = held_period_emit(&clip->start);
	held_period_clear(&clip->start);
	clip->emitted_end_ns = period->end_ns + wall_offset(clip, period->node);
	clip->held.period = *period;
	/* A period's own rows count the waits that the range cuts. */
	rewind_waiters(clip, sums == &clip->row_sums ? clip->nr_cut : 0, period->end_ns);
	return error ?: keep_sums(clip, sums) ?: held_period_emit(&clip->held);
}

/*
 * A period outside the range may hold events that ended inside it, or that were open at its end.
 * They go into a period of no length, at @wall_ns.
 */
static int emit_strays(struct clip_waits *clip, int64_t wall_ns)
{
	struct capture_period period = { .node = clip->period.node };

	period.start_ns = wall_ns - wall_offset(clip, period.node);
	period.end_ns = period.start_ns;
	held_period_drop_whole(&clip->held);
	clip->held.nr_waiters = clip->emitted_end_ns ? clip->nr_cut : 0;
	if (!clip->held.nr_waiters && !row_table_count(&clip->event_sums))
		return 0;
	return emit_period(clip, &period, &clip->event_sums);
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

/* The threads' times are taken to be spread evenly over @period, of which @ns are kept. */
static struct capture_thread_times cut_threads(const struct capture_period *period, uint64_t ns)
{
	struct capture_thread_times threads = period->threads;
	uint64_t whole_ns = period->end_ns - period->start_ns;

	for (size_t i = 0; i < ARRAY_SIZE(threads.ns) && ns < whole_ns; i++)
		threads.ns[i] = share_of(threads.ns[i], (double)ns / whole_ns);
	return threads;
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
		.hidden = period->hidden,
		.threads = cut_threads(period, to - from),
		.spin_watch = spin_watch_within(period->spin_watch, from - offset, to - offset),
	};
	int error = 0;

	if (!touched) {
		if (!clip->emitted_end_ns && end <= clip->since_ns)
			keep_as_start(clip);
		error = emit_strays(clip, clip->emitted_end_ns ?: from);
	} else if (complete || start < clip->floor_ns) {
		if (start < clip->floor_ns)
			held_period_drop_whole(&clip->held);
		if (!complete && (row_table_count(&clip->row_sums) || period->dropped_count))
			clip->undivided_ns += to - from;
		error = emit_period(clip, &cut, &clip->event_sums);
	} else {
		clip->widened_ns += (end - start) - (to - from);
		error = emit_period(clip, period, &clip->row_sums);
	}
	row_table_clear(&clip->event_sums);
	row_table_clear(&clip->row_sums);
	held_period_clear(&clip->held);
	clip->nr_cut = 0;
	return error;
}

void clip_waits_init(struct clip_waits *clip, const struct capture *capture,
		     const struct filter *filter, bool has_events, int64_t floor_ns,
		     struct capture_sink *next)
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
		.sink.hold = clip_hold,
		.sink.next = &clip->annotations.sink,
		.capture = capture,
		.min_wait_ns = filter->min_wait_ns,
		.since_ns = MAX(filter->since_ns, floor_ns) ?: INT64_MIN,
		.floor_ns = floor_ns ?: INT64_MIN,
		.until_ns = filter->until_ns ?: INT64_MAX,
		.has_events = has_events,
	};
	held_period_init(&clip->held, clip->sink.next);
	held_period_init(&clip->start, clip->sink.next);
	clip_annotations_init(&clip->annotations, capture, clip->since_ns, clip->until_ns, next);
}

void clip_waits_clear(struct clip_waits *clip)
{
	row_table_clear(&clip->event_sums);
	row_table_clear(&clip->row_sums);
	lock_set_clear(&clip->long_waits);
	clip_annotations_clear(&clip->annotations);
	held_period_destroy(&clip->held);
	held_period_destroy(&clip->start);
}

void clip_waits_keep_ids(struct clip_waits *clip, struct id_set *kept)
{
	lock_set_keep_ids(&clip->long_waits, kept);
	held_period_keep_ids(&clip->start, kept);
}
