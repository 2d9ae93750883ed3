// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/overlap.h"

#include <sys/param.h>

#include "util/alloc.h"

static struct overlap *overlap_of(struct capture_sink *sink)
{
	return container_of(sink, struct overlap, sink);
}

static int join_fresh_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct overlap *overlap = container_of(sink, struct overlap, fresh_end);

	overlap->fresh_period = *period;
	overlap->has_fresh_period = true;
	return 0;
}

static int end_fresh_period(struct capture_sink *sink)
{
	return 0;
}

/* Both kinds need to know of a loss, but it is told once. */
static int skip_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return 0;
}

static int end_repeats_period(struct capture_sink *sink)
{
	container_of(sink, struct overlap, joined.sink)->has_repeats_period = true;
	return 0;
}

/* Only the first item tells which machine the file is of. */
static bool overlaps(struct overlap *overlap, uint32_t node)
{
	struct capture_sink *next = coverage_sink(overlap->coverage);
	int64_t end_ns;

	if (overlap->is_decided)
		return overlap->floor_ns;
	end_ns = coverage_end_ns(overlap->coverage, node);
	overlap->is_decided = true;
	overlap->floor_ns = end_ns > overlap->file_start_ns ? end_ns : 0;
	file_time_init(&overlap->fresh, &overlap->options, 0,
		       overlap->floor_ns ? &overlap->fresh_end : next);
	if (overlap->floor_ns)
		file_time_init(&overlap->repeats, &overlap->options, overlap->floor_ns,
			       &overlap->joined.sink);
	return overlap->floor_ns;
}

static struct capture_sink *choose(struct overlap *overlap, uint32_t node, bool may_repeat)
{
	return overlaps(overlap, node) && may_repeat ? overlap->repeats.sink : overlap->fresh.sink;
}

static struct capture_sink *choose_by_site(struct capture_sink *sink, uint32_t site)
{
	struct overlap *overlap = overlap_of(sink);

	return choose(overlap, capture_site(overlap->options.capture, site)->node,
		      coverage_has_site(overlap->coverage, site));
}

static int route_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	return sink_wait(choose_by_site(sink, wait->site), wait);
}

static int route_row(struct capture_sink *sink, const struct capture_row *row)
{
	return sink_row(choose_by_site(sink, row->site), row);
}

static int route_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return sink_waiter(choose_by_site(sink, waiter->site), waiter);
}

/* Dropped holds may be any, so they count as repeats. */
static int route_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct overlap *overlap = overlap_of(sink);
	const struct capture_site *site = capture_site(overlap->options.capture, hold->site);
	bool may_repeat = !site->lock || coverage_has_site(overlap->coverage, hold->site);

	return sink_hold(choose(overlap, site->node, may_repeat), hold);
}

#define DEFINE_ROUTE(kind)                                                                    \
	static int route_##kind(struct capture_sink *sink, const struct capture_##kind *item) \
	{                                                                                     \
		struct overlap *overlap = overlap_of(sink);                                   \
		bool may_repeat = coverage_has_##kind(overlap->coverage, item);               \
		return sink_##kind(choose(overlap, item->node, may_repeat), item);            \
	}

DEFINE_ROUTE(annotation)
DEFINE_ROUTE(timer)
DEFINE_ROUTE(sample)

static int route_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct overlap *overlap = overlap_of(sink);
	int err = overlaps(overlap, loss->node) ? sink_loss(overlap->repeats.sink, loss) : 0;

	return err ?: sink_loss(overlap->fresh.sink, loss);
}

static void count_shared(struct overlap *overlap, const struct capture_period *period)
{
	const struct filter *filter = overlap->options.filter;
	int64_t offset = capture_node(overlap->options.capture, period->node)->wall_offset_ns;
	int64_t from = MAX((int64_t)(period->start_ns + offset), filter->since_ns);
	int64_t to = MIN((int64_t)(period->end_ns + offset), overlap->floor_ns);

	overlap->shared_ns += to > from ? to - from : 0;
}

/* Dropped and missed waits may be any, so they count as repeats. */
static int route_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct overlap *overlap = overlap_of(sink);
	const struct capture_period bare = {
		.node = period->node,
		.blind = period->blind,
		.start_ns = period->start_ns,
		.end_ns = period->end_ns,
		.hidden = period->hidden,
		.threads = { period->threads.filter, period->threads.is_narrowed },
	};

	if (!overlaps(overlap, period->node))
		return sink_period(overlap->fresh.sink, period);
	count_shared(overlap, period);
	return sink_period(overlap->repeats.sink, period) ?:
							    sink_period(overlap->fresh.sink, &bare);
}

static int route_period_end(struct capture_sink *sink)
{
	struct overlap *overlap = overlap_of(sink);
	struct held_period *joined = &overlap->joined;
	bool has_fresh;
	int err;

	overlap->has_fresh_period = false;
	overlap->has_repeats_period = false;
	err = sink_period_end(overlap->fresh.sink);
	if (err || !overlap->floor_ns)
		return err;
	has_fresh = overlap->has_fresh_period &&
		    (joined->nr_rows || joined->nr_timers || joined->nr_waiters ||
		     row_table_count(&joined->holds));
	err = sink_period_end(overlap->repeats.sink);
	if (err || (!has_fresh && !overlap->has_repeats_period))
		return err;

	if (!overlap->has_repeats_period) {
		joined->period = overlap->fresh_period;
	} else if (has_fresh) {
		joined->period.start_ns = overlap->fresh_period.start_ns;
		joined->period.end_ns = MAX(joined->period.end_ns, overlap->fresh_period.end_ns);
	}
	return held_period_emit(joined);
}

void overlap_init(struct overlap *overlap, const struct file_time_options *options,
		  struct coverage *coverage, int64_t start_ns)
{
	*overlap = (struct overlap){
		.sink.next = coverage_sink(coverage),
		.sink.wait = route_wait,
		.sink.loss = route_loss,
		.sink.period = route_period,
		.sink.row = route_row,
		.sink.waiter = route_waiter,
		.sink.period_end = route_period_end,
		.sink.annotation = route_annotation,
		.sink.timer = route_timer,
		.sink.sample = route_sample,
		.sink.hold = route_hold,
		.options = *options,
		.coverage = coverage,
		.file_start_ns = start_ns,
		.fresh_end.next = &overlap->joined.sink,
		.fresh_end.loss = skip_loss,
		.fresh_end.period = join_fresh_period,
		.fresh_end.period_end = end_fresh_period,
	};
	held_period_init(&overlap->joined, coverage_sink(coverage));
	overlap->joined.sink.period_end = end_repeats_period;
}

void overlap_destroy(struct overlap *overlap)
{
	if (overlap->is_decided)
		file_time_destroy(&overlap->fresh);
	if (overlap->floor_ns)
		file_time_destroy(&overlap->repeats);
	held_period_destroy(&overlap->joined);
}

void overlap_keep_ids(struct overlap *overlap, struct id_set *kept)
{
	if (overlap->is_decided)
		file_time_keep_ids(&overlap->fresh, kept);
	if (overlap->floor_ns)
		file_time_keep_ids(&overlap->repeats, kept);
	held_period_keep_ids(&overlap->joined, kept);
}

struct capture_sink *overlap_end_chunk(struct overlap *overlap)
{
	if (!overlap->is_decided || overlap->floor_ns)
		return &overlap->sink;
	file_time_end_chunk(&overlap->fresh);
	return overlap->fresh.sink;
}
