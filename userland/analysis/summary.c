// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/spin_watch.h"
#include "util/alloc.h"

/* A row takes about as much memory as this many entries of the dictionary. */
#define ENTRIES_PER_ROW 3
/* Merging leaves a spare row for this many entries of room, and so fills less than half of it. */
#define ROOM_PER_SPARE_ROW 16

static struct summary *summary_of(struct capture_sink *sink)
{
	return container_of(sink, struct summary, sink);
}

static int64_t wall_time(const struct summary *summary, uint64_t time_ns)
{
	return time_ns + capture_node(summary->capture, summary->period.node)->wall_offset_ns;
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
	summary->nodes[at] = (struct summary_node){
		.node = id,
		.start_wall_ns = start,
		.end_wall_ns = start,
	};
	return &summary->nodes[at];
}

/*
 * A node says only how many CPUs it measured. They are taken to be the first ones, unless a row
 * shows a higher one.
 */
static uint32_t count_cpus(const struct summary *summary, const struct summary_node *span)
{
	uint32_t measured = capture_node(summary->capture, span->node)->nr_cpus, count = 0;
	uint32_t end = span->highest_cpu < measured ? measured : KONTEND_MAX_CPUS;

	if (!summary->has_cpus)
		return measured;
	for (uint32_t cpu = 0; cpu < end; cpu++)
		count += summary->cpu_mask[cpu / 64] >> cpu % 64 & 1;
	return MIN(count, measured);
}

/* A capture that names no types is from before the scheduler was hooked. */
static void note_types(struct summary *summary, const struct capture_node *node)
{
	uint32_t types = node->types ?: KONTEND_TYPES_WITH(KONTEND_IS_TRACED | KONTEND_IS_PROGRAM);

	summary->measured_types |= types;
	summary->unmeasured_types |= KONTEND_ALL_TYPES & ~types;
}

/* Captures of one machine taken one after another are several nodes with the same CPUs. */
static void count_machines(struct summary *summary)
{
	struct intern names = { 0 };

	summary->nr_cpus = 0;
	summary->cpu_time_ns = 0;
	summary->nr_workers = 0;
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *span = &summary->nodes[i];
		const struct capture_node *node = capture_node(summary->capture, span->node);
		bool added;

		summary->nr_workers += node->is_worker;
		if (node->is_worker)
			continue;
		note_types(summary, node);
		intern_get(&names, &node->name, sizeof(node->name), &added);
		summary->nr_cpus += added ? count_cpus(summary, span) : 0;
		summary->cpu_time_ns += span->own_ns * count_cpus(summary, span);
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

static bool is_same_machine(const struct summary *summary, uint32_t left, uint32_t right)
{
	const struct capture_node *a = capture_node(summary->capture, left);
	const struct capture_node *b = capture_node(summary->capture, right);

	return left == right || (a->name == b->name && !a->is_worker && !b->is_worker);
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

/* A period's list replaces its node's last one, and that of any capture which it continues. */
static void extend_node(struct summary *summary, struct summary_node *node, int64_t start,
			int64_t end)
{
	int64_t own_start = start;

	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct summary_node *other = &summary->nodes[i];

		if (!is_same_machine(summary, node->node, other->node) ||
		    other->start_wall_ns >= end)
			continue;
		own_start = MAX(own_start, other->end_wall_ns);
		if (other == node || (other->end_wall_ns >= start && other->end_wall_ns < end))
			forget_unfinished(summary, other->node);
	}
	if (end > own_start) {
		node->own_ns += end - own_start;
		summary->cpu_time_ns += (end - own_start) * (uint64_t)count_cpus(summary, node);
	}
	node->duration_ns += end - MAX(start, node->end_wall_ns);
}

static int add_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	summary_of(sink)->lost_events += loss->count;
	summary_of(sink)->lost_application_events += loss->task ? loss->count : 0;
	return sink_loss(sink->next, loss);
}

static void add_thread_times(struct summary *summary, const struct capture_period *period)
{
	const struct capture_thread_times *times = &period->threads;
	struct capture_thread_times *sums = &summary->threads;

	if (!times->filter) {
		summary->has_untimed_threads |=
			period->start_ns < period->end_ns &&
			!capture_node(summary->capture, period->node)->is_worker;
		return;
	}
	summary->has_several_filters |= sums->filter && sums->filter != times->filter;
	sums->filter = times->filter;
	sums->is_narrowed |= times->is_narrowed;
	sums->overflows = MAX(sums->overflows, times->overflows);
	for (size_t i = 0; i < ARRAY_SIZE(sums->ns); i++)
		sums->ns[i] += times->ns[i];
}

static void add_spin_watch(struct summary *summary, const struct capture_period *period)
{
	struct kontend_spin_watch watch =
		spin_watch_within(period->spin_watch, period->start_ns, period->end_ns);

	watch.start_ns = wall_time(summary, watch.start_ns);
	watch.end_ns = wall_time(summary, watch.end_ns);
	spin_watch_add(&summary->spin_watch, watch);
}

static int add_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct summary *summary = summary_of(sink);
	size_t nr_nodes = summary->nr_nodes;
	struct summary_node *node;
	int64_t start, end;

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
	summary->hidden |= period->hidden;
	add_thread_times(summary, period);
	add_spin_watch(summary, period);

	start = wall_time(summary, period->start_ns);
	end = wall_time(summary, period->end_ns);
	node = find_node(summary, period->node, start);
	summary->period_node = node;
	/* A period of no length only adds to the one before it. */
	summary->period_is_last = start == end ? end >= node->end_wall_ns : end > node->end_wall_ns;
	if (start < end && summary->period_is_last)
		extend_node(summary, node, start, end);
	if (start < end)
		timeline_cover(&summary->timeline, start, end);
	node->end_wall_ns = MAX(node->end_wall_ns, end);
	if (summary->nr_nodes != nr_nodes)
		count_machines(summary);
	measure_span(summary);
	return sink_period(sink->next, period);
}

static void add_time(struct stats *stats, uint64_t wait_ns, uint64_t spin_ns)
{
	stats->wait_ns += wait_ns;
	stats->spin_ns += spin_ns;
	stats->outside_ns -= wait_ns;
}

static void amend(struct summary *summary, struct stats *stats,
		  const struct row_amendment *amendment)
{
	struct summary_slot time = { 0, amendment->wait_ns, amendment->spin_ns };
	int64_t from = wall_time(summary, amendment->from_ns);
	int64_t to = wall_time(summary, amendment->to_ns);

	if (amendment->takes_back) {
		time = slot_take(&(struct summary_slot){ 0, stats->wait_ns, stats->spin_ns }, time);
		timeline_take(&summary->timeline, from, to, time);
		time = (struct summary_slot){ 0, -time.wait_ns, -time.spin_ns };
	} else {
		timeline_add(&summary->timeline, from, to, time);
	}
	add_time(stats, time.wait_ns, time.spin_ns);
	add_time(&summary->totals, time.wait_ns, time.spin_ns);
}

static int add_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct summary *summary = summary_of(sink);
	const struct summary_slot sums = { row->stats.count, row->stats.wait_ns,
					   row->stats.spin_ns };
	const struct row_amendment *amendment = &row->amendment;
	struct stats *stats;

	if (stats_is_empty(&row->stats) && !amendment->wait_ns)
		return 0;
	if (summary->period_node && row->cpu > summary->period_node->highest_cpu)
		summary->period_node->highest_cpu = row->cpu;
	stats = row_table_stats(&summary->rows, row->site, row->cpu);
	stats_merge(stats, &row->stats);
	stats_merge(&summary->totals, &row->stats);
	if (amendment->wait_ns)
		amend(summary, stats, amendment);
	else if (amendment->to_ns)
		timeline_add(&summary->timeline, wall_time(summary, amendment->from_ns),
			     wall_time(summary, amendment->to_ns), sums);
	else
		slot_add(&summary->period_sum, &sums);
	return 0;
}

static int add_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	if (hold->stats.count)
		row_table_add_hold(&summary_of(sink)->holds, hold);
	return 0;
}

/* Overlapping captures of one run repeat their hits. */
static void add_hit(struct summary *summary, const struct capture_annotation *annotation)
{
	const struct summary_hit hit = {
		.node = annotation->node,
		.wall_ns = annotation->time_ns +
			   capture_node(summary->capture, annotation->node)->wall_offset_ns,
		.text = xasprintf("%.*s", (int)annotation->message.bytes, annotation->message.text),
	};
	bool is_repeat = false;

	for (size_t i = 0; i < summary->nr_hits; i++)
		is_repeat |= summary->hits[i].node == hit.node &&
			     summary->hits[i].wall_ns == hit.wall_ns &&
			     !strcmp(summary->hits[i].text, hit.text);
	if (!is_repeat && summary->nr_hits < SUMMARY_MAX_HITS) {
		summary->hits[summary->nr_hits++] = hit;
		return;
	}
	summary->nr_more_hits += !is_repeat;
	free(hit.text);
}

static int add_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	if (annotation_is_hit(summary_of(sink)->capture, annotation))
		add_hit(summary_of(sink), annotation);
	return sink_annotation(sink->next, annotation);
}

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct summary *summary = summary_of(sink);

	if (!summary->period_is_last)
		return 0;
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

void summary_note_filter(struct summary *summary, const struct filter *filter)
{
	summary->asked_types = filter->type_mask ?: KONTEND_DEFAULT_TYPES;
	summary->is_filtered |= filter->nr_pids || filter->nr_tids || filter->cgroup ||
				filter->has_cpus || filter->type_mask || filter->nr_locks ||
				filter->nr_callers || filter->min_wait_ns;
}

void summary_select_cpus(struct summary *summary, const struct filter *filter)
{
	summary->has_cpus = filter->has_cpus;
	memcpy(summary->cpu_mask, filter->cpu_mask, sizeof(summary->cpu_mask));
	count_machines(summary);
}

void summary_split_by_interval(struct summary *summary, struct capture *capture)
{
	summary->writable = capture;
	summary->attribution = attribution_new(capture, &summary->split, summary->sink.next);
	summary->sink.next = attribution_sink(summary->attribution);
}

void summary_note_intervals(struct summary *summary, struct capture *capture)
{
	summary_split_by_interval(summary, capture);
	attribution_spare_events(summary->attribution);
	summary->keeps_rows_whole = true;
}

/* What the tables take, as a number of the dictionary's entries. */
static size_t rows_size(const struct summary *summary)
{
	return ENTRIES_PER_ROW *
	       ((size_t)row_table_count(&summary->rows) + row_table_count(&summary->holds) +
		summary->split.parts.count + row_table_count(&summary->split.rows));
}

static bool is_full(struct capture_sink *sink)
{
	struct summary *summary = summary_of(sink);
	size_t size = capture_size(summary->capture) + rows_size(summary);

	/* What could not be freed must not bring a collection after every period. */
	if (summary->has_made_room)
		summary->survivors = size;
	summary->has_made_room = false;
	return size > summary->room && size > summary->survivors + summary->survivors / 2;
}

void summary_keep_ids(const struct summary *summary, struct id_set *kept)
{
	waiters_keep_ids(summary->unfinished, summary->nr_unfinished, kept);
	row_table_keep_ids(&summary->rows, kept);
	row_table_keep_ids(&summary->parts, kept);
	row_table_keep_ids(&summary->holds, kept);
}

/* The sites that earlier stages keep are not merged, since an amendment must find its row. */
static void make_room(struct capture_sink *sink, struct id_set *kept)
{
	struct summary *summary = summary_of(sink);
	struct row_moves moves;

	waiters_keep_ids(summary->unfinished, summary->nr_unfinished, kept);
	moves = row_merge(summary->writable, &summary->rows, &summary->holds, &summary->rules,
			  kept);
	if (summary->attribution)
		attribution_move(summary->attribution, &moves);
	summary->nr_merged_rows += moves.nr_merged;
	row_moves_destroy(&moves);
	summary_keep_ids(summary, kept);
	summary->has_made_room = true;
}

void summary_bound(struct summary *summary, struct capture *capture, const struct query *shown,
		   bool shows_code_addresses, size_t room)
{
	summary->rules =
		(struct merge_rules){ *shown, shows_code_addresses, room / ROOM_PER_SPARE_ROW };
	summary->room = room;
	summary->writable = capture;
	summary->keeps_rows_whole = true;
	summary->sink.is_full = is_full;
	summary->sink.keep_ids = make_room;
}

static void add_parts(struct summary *summary, const struct capture_row *row)
{
	const struct interval_part *part =
		interval_split_row(&summary->split, row->site, row->cpu, &row->stats);
	struct capture_site site = *capture_site(summary->capture, row->site);

	for (; part; part = part->next) {
		site.interval = part->intervals.waiter;
		site.holder_interval = part->intervals.holder;
		if (!stats_is_empty(&part->stats))
			stats_merge(row_table_stats(&summary->parts,
						    capture_add_site(summary->writable, &site),
						    row->cpu),
				    &part->stats);
	}
}

static void split_rows(struct summary *summary)
{
	bool is_needed = !summary->keeps_rows_whole || summary->annotation_totals.intervals.count;

	for (size_t i = 0; i < summary->nr_unfinished; i++)
		attribution_add_unfinished(summary->attribution, &summary->unfinished[i]);
	attribution_finish(summary->attribution);
	summary->attribution = NULL;
	summary->sink.next = &summary->annotation_totals.sink;
	for (uint32_t i = 0; is_needed && i < row_table_count(&summary->rows); i++)
		add_parts(summary, row_table_row(&summary->rows, i));
	interval_split_clear(&summary->split);
	if (summary->keeps_rows_whole)
		return;
	row_table_clear(&summary->rows);
	summary->rows = summary->parts;
	summary->parts = (struct row_table){ 0 };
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
	row_table_clear(&summary->parts);
	annotation_totals_clear(&summary->annotation_totals);
	row_table_clear(&summary->rows);
	row_table_clear(&summary->holds);
	stats_clear(&summary->totals);
	while (summary->nr_hits)
		free(summary->hits[--summary->nr_hits].text);
	free(summary->nodes);
	free(summary->unfinished);
	*summary = (struct summary){
		.sink.next = &summary->annotation_totals.sink,
		.sink.loss = add_loss,
		.sink.period = add_period,
		.sink.row = add_row,
		.sink.annotation = add_annotation,
		.sink.waiter = add_waiter,
		.sink.hold = add_hold,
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
	return summary->writable && !summary->keeps_rows_whole;
}

const struct row_table *summary_finest_rows(const struct summary *summary)
{
	return row_table_count(&summary->parts) ? &summary->parts : &summary->rows;
}

bool summary_has_several_names(const struct summary *summary)
{
	return summary->nr_machines > 1;
}

bool summary_is_of_workers(const struct summary *summary)
{
	return summary->nr_workers && !summary->nr_machines;
}

bool summary_is_of_sleeps(const struct summary *summary)
{
	return summary->asked_types == SLEEP_TYPE ||
	       (summary->measured_types == SLEEP_TYPE &&
		(!summary->asked_types || summary->asked_types == KONTEND_DEFAULT_TYPES));
}

uint64_t summary_wait_ns(const struct summary *summary, uint32_t types)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);

		if (lock_type_in(capture_site(summary->capture, row->site)->type, types))
			ns += row->stats.wait_ns;
	}
	return ns;
}

uint64_t summary_sleep_ns(const struct summary *summary)
{
	if (summary_is_of_sleeps(summary))
		return summary->totals.wait_ns;
	return summary->measured_types & SLEEP_TYPE ? summary_wait_ns(summary, SLEEP_TYPE) : 0;
}

size_t summary_nr_rows(const struct summary *summary)
{
	return row_table_count(&summary->rows);
}

const struct capture_row *summary_row(const struct summary *summary, size_t index)
{
	return row_table_row(&summary->rows, index);
}
