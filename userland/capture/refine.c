// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/refine.h"

#include "capture/histogram.h"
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

static void clear_sums(struct refine *refine)
{
	for (uint32_t i = 0; i < refine->sums.count; i++)
		stats_clear(intern_value(&refine->sums, i));
	intern_clear(&refine->sums);
}

static int refine_event(struct capture_sink *sink, const struct capture_event *event)
{
	struct refine *refine = refine_of(sink);
	const uint32_t key[] = { event->site, event->cpu };

	if (event->wait_ns < refine->min_wait_ns)
		return 0;
	if ((refine->since_ns != INT64_MIN || refine->until_ns != INT64_MAX) &&
	    !in_range(refine, event->time_ns + site_wall_offset(refine, event->site)))
		return 0;
	stats_add_event(intern_get(&refine->sums, key, sizeof(key), NULL), event);
	return sink_event(refine->next, event);
}

static int refine_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct refine *refine = refine_of(sink);

	refine->lost_events = true;
	if (!in_range(refine, loss->time_ns + wall_offset(refine, loss->node)))
		return 0;
	return sink_loss(refine->next, loss);
}

static int pass_sums(struct refine *refine)
{
	uint32_t buckets[KONTEND_NR_BUCKETS];
	int error = 0;

	for (uint32_t i = 0; i < refine->sums.count && !error; i++) {
		const uint32_t *key = intern_key(&refine->sums, i, NULL);
		struct capture_row row = { .site = key[0], .cpu = key[1] };

		stats_to_row(intern_value(&refine->sums, i), &row, buckets);
		error = sink_row(refine->next, &row);
	}
	return error;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

static int refine_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct refine *refine = refine_of(sink);
	int64_t offset = wall_offset(refine, period->node);
	int64_t start = period->start_ns + offset, end = period->end_ns + offset;
	int64_t from = clamp(refine->since_ns, start, end), to = clamp(refine->until_ns, from, end);
	bool touched = from < to || in_range(refine, start);
	struct capture_period cut = {
		.node = period->node,
		.start_ns = from - offset,
		.end_ns = to - offset,
	};

	refine->keep_rows = touched && (!refine->has_events || refine->lost_events);
	/* An event can be stored with the period after the one that it ended in. */
	refine->keep_period = touched || refine->sums.count;
	if (refine->keep_rows) {
		refine->widened_ns += (end - start) - (to - from);
		return sink_period(refine->next, period);
	}
	if (!refine->keep_period)
		return 0;
	if (touched) {
		cut.blind = period->blind;
		cut.missed = period->missed;
	}
	return sink_period(refine->next, &cut) ?: pass_sums(refine);
}

static uint64_t scale(uint64_t value, double fraction)
{
	double scaled = value * fraction + 0.5;

	return scaled < (double)value ? (uint64_t)scaled : value;
}

/* Keep the buckets whose middle reaches the minimum, with their share of the row's time. */
static int pass_estimate(struct refine *refine, const struct capture_row *row)
{
	double all_ns = 0, kept_ns = 0;
	struct capture_row kept = *row;

	kept.count = 0;
	for (uint32_t i = 0; i < row->nr_buckets; i++) {
		uint64_t middle = bucket_middle(row->first_bucket + i, row->min_ns, row->max_ns);

		all_ns += (double)middle * row->buckets[i];
		if (middle >= refine->min_wait_ns || i == row->nr_buckets - 1) {
			kept_ns += (double)middle * row->buckets[i];
			kept.count += row->buckets[i];
		} else {
			kept.first_bucket++;
			kept.buckets++;
			kept.nr_buckets--;
		}
	}
	if (!kept.count || !row->count || !all_ns)
		return 0;
	kept.failed = scale(row->failed, (double)kept.count / row->count);
	kept.wait_ns = scale(row->wait_ns, kept_ns / all_ns);
	kept.spin_ns = scale(row->spin_ns, kept_ns / all_ns);
	kept.min_ns = refine->min_wait_ns;
	refine->estimated_waits += kept.count;
	return sink_row(refine->next, &kept);
}

static int refine_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct refine *refine = refine_of(sink);

	if (!refine->keep_rows || row->max_ns < refine->min_wait_ns)
		return 0;
	if (row->min_ns < refine->min_wait_ns)
		return pass_estimate(refine, row);
	return sink_row(refine->next, row);
}

static int refine_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct refine *refine = refine_of(sink);
	int64_t seen = waiter->time_ns + site_wall_offset(refine, waiter->site);
	struct capture_waiter then = *waiter;

	if (!refine->keep_period)
		return 0;
	/* Show it as it was at the end of the range, if it had begun by then. */
	if (seen > refine->until_ns && !refine->keep_rows &&
	    waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN) {
		uint64_t late_ns = seen - refine->until_ns;

		if (late_ns > waiter->elapsed_ns || late_ns > waiter->time_ns)
			return 0;
		then.time_ns -= late_ns;
		then.elapsed_ns -= late_ns;
	}
	return then.elapsed_ns < refine->min_wait_ns ? 0 : sink_waiter(refine->next, &then);
}

static int refine_period_end(struct capture_sink *sink)
{
	struct refine *refine = refine_of(sink);

	clear_sums(refine);
	refine->lost_events = false;
	return refine->keep_period ? sink_period_end(refine->next) : 0;
}

void refine_init(struct refine *refine, const struct capture *capture, const struct filter *filter,
		 bool has_events, struct capture_sink *next)
{
	*refine = (struct refine){
		.sink.event = refine_event,
		.sink.loss = refine_loss,
		.sink.period = refine_period,
		.sink.row = refine_row,
		.sink.waiter = refine_waiter,
		.sink.period_end = refine_period_end,
		.next = next,
		.capture = capture,
		.min_wait_ns = filter->min_wait_ns,
		.since_ns = filter->since_ns ?: INT64_MIN,
		.until_ns = filter->until_ns ?: INT64_MAX,
		.has_events = has_events,
		.sums.value_size = sizeof(struct stats),
	};
}

void refine_clear(struct refine *refine)
{
	clear_sums(refine);
}
