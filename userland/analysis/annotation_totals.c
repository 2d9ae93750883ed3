// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/annotation_totals.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

static struct annotation_totals *totals_of(struct capture_sink *sink)
{
	return container_of(sink, struct annotation_totals, sink);
}

static uint32_t origin_of(struct annotation_totals *totals, uint32_t id)
{
	if (id != totals->last_node || !totals->origins.count) {
		const struct capture_node *node = capture_node(totals->capture, id);
		const int64_t key[] = { node->name, node->is_worker, node->worker_type, node->tag,
					node->worker };
		bool added;
		uint32_t *origin = intern_get(&totals->origins, key, sizeof(key), &added);

		if (added)
			*origin = id;
		totals->last_node = id;
		totals->last_origin = *origin;
	}
	return totals->last_origin;
}

static struct stats *find_duration(struct intern *sums, struct duration_sum names)
{
	bool added;
	struct duration_sum *sum =
		intern_get(sums, &names, offsetof(struct duration_sum, stats), &added);

	if (added)
		*sum = names;
	return &sum->stats;
}

static int add_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct annotation_totals *totals = totals_of(sink);
	const struct duration_sum names = {
		.node = origin_of(totals, timer->node),
		.name = timer->name,
		.owner = timer->owner,
		.description = timer->description,
	};

	stats_merge(find_duration(&totals->timers, names), &timer->stats);
	return 0;
}

static void add_interval(struct annotation_totals *totals,
			 const struct capture_annotation *annotation)
{
	const struct duration_sum names = { .node = origin_of(totals, annotation->node),
					    .name = annotation->name };
	const struct capture_wait length = { .wait_ns = annotation->interval.end_ns -
							annotation->interval.start_ns };

	stats_add_wait(find_duration(&totals->intervals, names), &length);
}

static struct counter_sum *find_counter(struct annotation_totals *totals, uint32_t node,
					uint8_t scope, uint32_t name)
{
	const uint32_t key[] = { origin_of(totals, node), scope, name };
	bool added;
	struct counter_sum *sum = intern_get(&totals->counters, key, sizeof(key), &added);

	if (added)
		sum->info =
			(struct capture_counter){ .node = key[0], .name = name, .scope = scope };
	return sum;
}

static int add_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	struct counter_sum *sum =
		find_counter(totals_of(sink), counter->node, counter->scope, counter->name);

	if (sum->nr_series)
		return 0;
	sum->info.absent = counter->absent;
	sum->info.unit = counter->unit;
	sum->info.cumulative = counter->cumulative;
	return 0;
}

static void begin_series(struct annotation_totals *totals, struct series *series,
			 const struct capture_sample *sample)
{
	struct counter_sum *sum = find_counter(totals, sample->node, sample->scope, sample->name);
	uint32_t *nr_plots = &totals->nr_plots[sample->scope == SCOPE_NAMED];

	*series = (struct series){ sum, *sample, sample->value, sample->value, sample->value, 0 };
	if (sum->nr_series++)
		return;
	sum->info.absent = 0;
	sum->min = sample->value;
	sum->max = sample->value;
	sum->most = series;
	/* Threads' states, priorities and CPUs have no sum. */
	if (*nr_plots < MAX_COUNTER_PLOTS &&
	    (sum->info.cumulative || sample->scope != SCOPE_THREAD)) {
		sum->plot = xcalloc(1, sizeof(*sum->plot));
		++*nr_plots;
	}
}

/* Account for the time from the last sample of @series to the next, at @time_ns. */
static void advance(struct annotation_totals *totals, struct series *series, uint64_t time_ns,
		    uint64_t rise)
{
	const struct capture_sample *last = &series->last;
	struct counter_sum *sum = series->counter;
	int64_t offset = capture_node(totals->capture, last->node)->wall_offset_ns;

	if (sum->plot)
		plot_add(sum->plot, last->time_ns + offset, time_ns + offset,
			 sum->info.cumulative ? rise :
						(double)last->value * (time_ns - last->time_ns));
}

static int add_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct annotation_totals *totals = totals_of(sink);
	const struct series_key key = series_key(sample);
	bool added;
	struct series *series = intern_get(&totals->series, &key, sizeof(key), &added);
	struct counter_sum *sum;
	uint64_t rise;

	if (added)
		begin_series(totals, series, sample);
	sum = series->counter;
	rise = sample_rise(&series->last, sample);
	advance(totals, series, sample->time_ns, rise);
	series->last = *sample;
	series->min = MIN(series->min, sample->value);
	series->max = MAX(series->max, sample->value);
	series->increase += rise;
	if (sum->info.cumulative ? series->increase > sum->most->increase : series->max > sum->max)
		sum->most = series;
	sum->min = MIN(sum->min, sample->value);
	sum->max = MAX(sum->max, sample->value);
	sum->increase += rise;
	return 0;
}

static int add_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct annotation_totals *totals = totals_of(sink);

	totals->nr_annotations[annotation->kind]++;
	if (annotation->kind == ANNOTATION_INTERVAL) {
		add_interval(totals, annotation);
	} else if (annotation->kind == ANNOTATION_COUNTER) {
		uint32_t task = annotation->flags & ANNOTATION_FROM_KERNEL ? 0 : annotation->task;
		const struct capture_sample sample = {
			.node = annotation->node,
			.name = annotation->name,
			.subject = task,
			.scope = SCOPE_NAMED,
			.id = capture_task(totals->capture, task)->pid,
			.time_ns = annotation->time_ns,
			.value = annotation->value,
		};

		add_sample(sink, &sample);
	}
	return 0;
}

void annotation_totals_hold(struct annotation_totals *totals, uint32_t node, uint64_t end_ns)
{
	for (uint32_t i = 0; i < totals->series.count; i++) {
		struct series *series = intern_value(&totals->series, i);

		if (series->last.node != node || series->last.scope != SCOPE_NAMED ||
		    series->last.time_ns >= end_ns)
			continue;
		advance(totals, series, end_ns, 0);
		series->last.time_ns = end_ns;
	}
}

void annotation_totals_init(struct annotation_totals *totals, const struct capture *capture)
{
	*totals = (struct annotation_totals){
		.sink.annotation = add_annotation,
		.sink.timer = add_timer,
		.sink.counter = add_counter,
		.sink.sample = add_sample,
		.capture = capture,
		.timers.value_size = sizeof(struct duration_sum),
		.intervals.value_size = sizeof(struct duration_sum),
		.counters.value_size = sizeof(struct counter_sum),
		.series.value_size = sizeof(struct series),
		.origins.value_size = sizeof(uint32_t),
	};
}

static void clear_durations(struct intern *sums)
{
	for (uint32_t i = 0; i < sums->count; i++)
		stats_clear(&((struct duration_sum *)intern_value(sums, i))->stats);
	intern_clear(sums);
}

void annotation_totals_clear(struct annotation_totals *totals)
{
	clear_durations(&totals->timers);
	clear_durations(&totals->intervals);
	for (uint32_t i = 0; i < totals->counters.count; i++)
		free(((struct counter_sum *)intern_value(&totals->counters, i))->plot);
	intern_clear(&totals->counters);
	intern_clear(&totals->series);
	intern_clear(&totals->origins);
}

bool annotation_totals_is_empty(const struct annotation_totals *totals)
{
	for (int kind = 0; kind < NR_ANNOTATION_KINDS; kind++) {
		if (totals->nr_annotations[kind])
			return false;
	}
	return !totals->origins.count;
}

bool annotation_totals_needs_origins(const struct annotation_totals *totals)
{
	return totals->origins.count > 1 ||
	       capture_node(totals->capture, totals->last_origin)->is_worker;
}

static int longest_first(const void *left, const void *right)
{
	const struct duration_sum *a = *(const struct duration_sum *const *)left;
	const struct duration_sum *b = *(const struct duration_sum *const *)right;

	if (a->stats.wait_ns != b->stats.wait_ns)
		return a->stats.wait_ns < b->stats.wait_ns ? 1 : -1;
	if (a->name != b->name)
		return a->name < b->name ? -1 : 1;
	return (a->node > b->node) - (a->node < b->node);
}

const struct duration_sum **durations_ranked(const struct intern *sums)
{
	const struct duration_sum **order = xcalloc(sums->count, sizeof(void *));

	for (uint32_t i = 0; i < sums->count; i++)
		order[i] = intern_value(sums, i);
	qsort(order, sums->count, sizeof(void *), longest_first);
	return order;
}
