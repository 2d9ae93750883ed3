// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/summary.h"

#include <stdlib.h>
#include <string.h>

#include "capture/scale.h"
#include "util/alloc.h"
#include "util/units.h"

#define MIN_SLOT_NS (NS_PER_SECOND / 64)

static struct summary *summary_of(struct capture_sink *sink)
{
	return container_of(sink, struct summary, sink);
}

static int64_t wall_time(const struct summary *summary, uint64_t time_ns)
{
	return time_ns + capture_node(summary->capture, summary->period.node)->wall_offset_ns;
}

static void slot_add(struct summary_slot *slot, const struct summary_slot *other)
{
	slot->count += other->count;
	slot->wait_ns += other->wait_ns;
	slot->spin_ns += other->spin_ns;
}

static void timeline_double_slots(struct summary_timeline *timeline)
{
	for (size_t i = 1; i < timeline->nr_slots; i++) {
		slot_add(&timeline->slots[i / 2], &timeline->slots[i]);
		timeline->slots[i] = (struct summary_slot){ 0 };
	}
	timeline->nr_slots = (timeline->nr_slots + 1) / 2;
	timeline->slot_ns *= 2;
}

static uint64_t slots_between(const struct summary_timeline *timeline, int64_t start, int64_t end)
{
	return end > start ? (end - start - 1) / timeline->slot_ns + 1 : 0;
}

/* Extend the timeline over this time. With several files, it may have to grow backwards. */
static void timeline_cover(struct summary_timeline *timeline, int64_t start, int64_t end)
{
	uint64_t before, after;

	if (!timeline->nr_slots) {
		timeline->start_wall_ns = start;
		timeline->slot_ns = NS_PER_SECOND;
		while (timeline->slot_ns > MIN_SLOT_NS &&
		       timeline->slot_ns * 3 / 4 > (uint64_t)(end - start))
			timeline->slot_ns /= 2;
	}
	for (;; timeline_double_slots(timeline)) {
		before = slots_between(timeline, start, timeline->start_wall_ns);
		after = slots_between(timeline, timeline->start_wall_ns, end);
		if (after < timeline->nr_slots)
			after = timeline->nr_slots;
		if (before + after <= SUMMARY_MAX_SLOTS)
			break;
	}
	memmove(timeline->slots + before, timeline->slots, after * sizeof(timeline->slots[0]));
	memset(timeline->slots, 0, before * sizeof(timeline->slots[0]));
	timeline->start_wall_ns -= before * timeline->slot_ns;
	timeline->nr_slots = before + after;
}

static uint64_t take_share(uint64_t *left, double fraction)
{
	uint64_t share = share_of(*left, fraction);

	*left -= share;
	return share;
}

static void timeline_add(struct summary_timeline *timeline, int64_t start, int64_t end,
			 struct summary_slot left)
{
	if (start == end && timeline->nr_slots)
		start--;
	else if (start == end)
		end++;
	timeline_cover(timeline, start, end);
	for (size_t i = (start - timeline->start_wall_ns) / timeline->slot_ns; start < end; i++) {
		int64_t slot_end = timeline->start_wall_ns + (i + 1) * timeline->slot_ns;
		double fraction = (double)(slot_end - start) / (end - start);
		uint64_t blocked_ns = left.wait_ns - left.spin_ns;
		struct summary_slot share = {
			.count = take_share(&left.count, fraction),
			.spin_ns = take_share(&left.spin_ns, fraction),
		};

		share.wait_ns = share.spin_ns + take_share(&blocked_ns, fraction);
		left.wait_ns -= share.wait_ns;
		slot_add(&timeline->slots[i], &share);
		start = slot_end;
	}
}

static struct summary_node *find_node(struct summary *summary, uint32_t id, int64_t start)
{
	size_t at = 0;

	for (size_t i = 0; i < summary->nr_nodes; i++) {
		if (summary->nodes[i].node == id)
			return &summary->nodes[i];
		if (summary->nodes[i].start_wall_ns <= start)
			at = i + 1;
	}
	summary->nodes = xgrow(summary->nodes, &summary->nodes_capacity, summary->nr_nodes + 1,
			       sizeof(*summary->nodes));
	memmove(summary->nodes + at + 1, summary->nodes + at,
		(summary->nr_nodes++ - at) * sizeof(*summary->nodes));
	summary->nodes[at] = (struct summary_node){ id, 0, start, start };
	return &summary->nodes[at];
}

/* Captures of one machine taken one after another are several nodes with the same CPUs. */
static void count_machines(struct summary *summary)
{
	struct intern names = { 0 };

	summary->nr_cpus = 0;
	summary->nr_workers = 0;
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *span = &summary->nodes[i];
		const struct capture_node *node = capture_node(summary->capture, span->node);
		bool added;

		summary->nr_workers += node->is_worker;
		if (node->is_worker)
			continue;
		intern_get(&names, &node->name, sizeof(node->name), &added);
		summary->nr_cpus += added ? node->nr_cpus : 0;
	}
	summary->nr_machines = names.count;
	intern_clear(&names);
}

/* Time that several nodes measured at once counts once. */
static void measure_span(struct summary *summary)
{
	summary->duration_ns = 0;
	summary->start_wall_ns = summary->nodes[0].start_wall_ns;
	summary->end_wall_ns = summary->start_wall_ns;
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *node = &summary->nodes[i];
		int64_t overlap = summary->end_wall_ns - node->start_wall_ns;

		if (overlap <= 0)
			summary->duration_ns += node->duration_ns;
		else if ((uint64_t)overlap < node->duration_ns)
			summary->duration_ns += node->duration_ns - overlap;
		if (node->end_wall_ns > summary->end_wall_ns)
			summary->end_wall_ns = node->end_wall_ns;
	}
}

static void forget_unfinished(struct summary *summary, uint32_t node)
{
	size_t kept = 0;

	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		if (capture_site(summary->capture, summary->unfinished[i].site)->node != node)
			summary->unfinished[kept++] = summary->unfinished[i];
	}
	summary->nr_unfinished = kept;
}

static int add_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	summary_of(sink)->lost_events += loss->count;
	summary_of(sink)->lost_application_events += loss->task ? loss->count : 0;
	return sink_loss(sink->next, loss);
}

static int add_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct summary *summary = summary_of(sink);
	uint64_t duration_ns = period->end_ns - period->start_ns;
	size_t nr_nodes = summary->nr_nodes;
	struct summary_node *node;

	summary->period = *period;
	summary->period_sum = (struct summary_slot){
		.count = period->dropped_count,
		.wait_ns = period->dropped_wait_ns,
		.spin_ns = period->dropped_spin_ns,
	};
	slot_add(&summary->dropped, &summary->period_sum);
	summary->totals.count += period->dropped_count;
	summary->totals.wait_ns += period->dropped_wait_ns;
	summary->totals.spin_ns += period->dropped_spin_ns;
	summary->undecided.count += period->undecided_count;
	summary->undecided.wait_ns += period->undecided_wait_ns;
	summary->missed += period->missed;
	summary->blind |= period->blind;

	node = find_node(summary, period->node, wall_time(summary, period->start_ns));
	node->duration_ns += duration_ns;
	if (wall_time(summary, period->end_ns) > node->end_wall_ns)
		node->end_wall_ns = wall_time(summary, period->end_ns);
	summary->cpu_time_ns += duration_ns * capture_node(summary->capture, period->node)->nr_cpus;
	if (summary->nr_nodes != nr_nodes)
		count_machines(summary);
	measure_span(summary);
	/* A period of no length only adds late rows, and does not list the open waits again. */
	if (duration_ns)
		forget_unfinished(summary, period->node);
	return 0;
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct summary *summary = summary_of(sink);

	if (!row->stats.count)
		return 0;
	stats_merge(row_table_stats(&summary->rows, row->site, row->cpu), &row->stats);
	stats_merge(&summary->totals, &row->stats);
	slot_add(&summary->period_sum, &(struct summary_slot){ row->stats.count, row->stats.wait_ns,
							       row->stats.spin_ns });
	return 0;
}

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct summary *summary = summary_of(sink);

	summary->unfinished = xgrow(summary->unfinished, &summary->unfinished_capacity,
				    summary->nr_unfinished + 1, sizeof(*waiter));
	summary->unfinished[summary->nr_unfinished++] = *waiter;
	return 0;
}

static int longest_first(const void *left, const void *right)
{
	const struct capture_waiter *a = left, *b = right;

	if (a->elapsed_ns != b->elapsed_ns)
		return a->elapsed_ns < b->elapsed_ns ? 1 : -1;
	return (a->site > b->site) - (a->site < b->site);
}

static int end_period(struct capture_sink *sink)
{
	struct summary *summary = summary_of(sink);

	timeline_add(&summary->timeline, wall_time(summary, summary->period.start_ns),
		     wall_time(summary, summary->period.end_ns), summary->period_sum);
	if (summary->nr_unfinished)
		qsort(summary->unfinished, summary->nr_unfinished, sizeof(*summary->unfinished),
		      longest_first);
	return 0;
}

struct summary *summary_new(const struct capture *capture)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));

	summary->capture = capture;
	summary_clear(summary);
	return summary;
}

void summary_split_by_interval(struct summary *summary, struct capture *capture)
{
	summary->writable = capture;
	summary->attribution = attribution_new(capture, &summary->split, summary->sink.next);
	summary->sink.next = attribution_sink(summary->attribution);
}

static void add_parts(struct summary *summary, const struct capture_row *row)
{
	const struct interval_part *part =
		interval_split_row(&summary->split, row->site, row->cpu, &row->stats);
	struct capture_site site = *capture_site(summary->capture, row->site);

	for (; part; part = part->next) {
		site.interval = part->interval;
		if (part->stats.count)
			stats_merge(row_table_stats(&summary->rows,
						    capture_add_site(summary->writable, &site),
						    row->cpu),
				    &part->stats);
	}
}

static void split_rows(struct summary *summary)
{
	struct row_table whole = summary->rows;

	attribution_finish(summary->attribution);
	summary->attribution = NULL;
	summary->sink.next = &summary->annotation_totals.sink;
	summary->rows = (struct row_table){ 0 };
	for (uint32_t i = 0; i < row_table_count(&whole); i++)
		add_parts(summary, row_table_row(&whole, i));
	row_table_clear(&whole);
	interval_split_clear(&summary->split);
}

void summary_finish(struct summary *summary)
{
	if (summary->attribution)
		split_rows(summary);
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *node = &summary->nodes[i];

		annotation_totals_hold(
			&summary->annotation_totals, node->node,
			node->end_wall_ns -
				capture_node(summary->capture, node->node)->wall_offset_ns);
	}
}

void summary_clear(struct summary *summary)
{
	if (summary->attribution)
		attribution_finish(summary->attribution);
	interval_split_clear(&summary->split);
	annotation_totals_clear(&summary->annotation_totals);
	row_table_clear(&summary->rows);
	stats_clear(&summary->totals);
	free(summary->nodes);
	free(summary->unfinished);
	*summary = (struct summary){
		.sink.next = &summary->annotation_totals.sink,
		.sink.loss = add_loss,
		.sink.period = add_period,
		.sink.row = add_row,
		.sink.waiter = add_waiter,
		.sink.period_end = end_period,
		.capture = summary->capture,
	};
	annotation_totals_init(&summary->annotation_totals, summary->capture);
}

void summary_free(struct summary *summary)
{
	if (summary)
		summary_clear(summary);
	free(summary);
}

bool summary_is_split_by_interval(const struct summary *summary)
{
	return summary->writable;
}

bool summary_has_several_names(const struct summary *summary)
{
	return summary->nr_machines > 1;
}

bool summary_is_of_workers(const struct summary *summary)
{
	return summary->nr_workers && !summary->nr_machines;
}

size_t summary_nr_rows(const struct summary *summary)
{
	return row_table_count(&summary->rows);
}

const struct capture_row *summary_row(const struct summary *summary, size_t index)
{
	return row_table_row(&summary->rows, index);
}
