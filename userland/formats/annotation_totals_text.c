// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/annotation_totals_text.h"

#include <stdlib.h>

#include "formats/table_cells.h"
#include "formats/counter_text.h"
#include "formats/grid.h"
#include "formats/timers.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

#define MAX_INTERVAL_WAITS 5

static void end_row(struct grid *grid, const struct annotation_totals *totals, const uint32_t *node)
{
	if (annotation_totals_needs_origins(totals))
		grid_add_name(grid,
			      node ? worker_label(totals->capture, *node) : xasprintf("NODE"));
	grid_end_row(grid);
}

static void print_named_counters(FILE *out, const struct annotation_totals *totals, size_t limit)
{
	const struct capture *capture = totals->capture;
	struct grid grid = { 0 };
	size_t count = 0;

	grid_add_figure(&grid, "LAST");
	grid_add_figure(&grid, "MIN");
	grid_add_figure(&grid, "MAX");
	grid_add_text(&grid, "COUNTER");
	grid_add_text(&grid, "OF");
	end_row(&grid, totals, NULL);
	for (uint32_t i = 0; i < totals->series.count; i++) {
		const struct series *series = intern_value(&totals->series, i);

		if (series->last.scope != SCOPE_NAMED || (++count > limit && limit))
			continue;
		grid_add_figure(&grid, quantity_text(UNIT_COUNT, series->last.value).text);
		grid_add_figure(&grid, quantity_text(UNIT_COUNT, series->min).text);
		grid_add_figure(&grid, quantity_text(UNIT_COUNT, series->max).text);
		grid_add_text(&grid, capture_string(capture, series->last.name));
		grid_add_name(&grid, subject_label(capture, &series->last));
		end_row(&grid, totals, &series->last.node);
	}
	if (count) {
		fputs("\nCounters:\n\n", out);
		grid_print(&grid, out, limit && count > limit ? count - limit : 0);
	}
	grid_clear(&grid);
}

static char *subject_text(const struct capture *capture, const struct counter_sum *sum)
{
	char *subject, *text;

	if (sum->info.scope == SCOPE_SYSTEM || (sum->info.cumulative && !sum->increase))
		return xasprintf("%s", "");
	subject = subject_label(capture, &sum->most->last);
	if (sum->nr_series == 1 || !sum->info.cumulative)
		return subject;
	text = xasprintf("%s (%s)", subject,
			 format_percent(sum->most->increase, sum->increase).text);
	free(subject);
	return text;
}

static void add_sampled(struct grid *grid, const struct summary *summary,
			const struct counter_sum *sum)
{
	grid_add_text(grid, scope_name(sum->info.scope));
	grid_add_text(grid, capture_string(summary->capture, sum->info.name));
	grid_add_name(grid, counter_reading(sum, summary->duration_ns));
	grid_add_name(grid, subject_text(summary->capture, sum));
	end_row(grid, &summary->annotation_totals, &sum->info.node);
}

static void print_sampled(FILE *out, const struct summary *summary, bool all)
{
	static const char *const titles[] = { "SCOPE", "COUNTER", "READING", "MOST IN" };
	const struct annotation_totals *totals = &summary->annotation_totals;
	size_t count = 0, hidden = 0;
	struct grid grid = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		grid_add_text(&grid, titles[i]);
	end_row(&grid, totals, NULL);
	for (unsigned int scope = 0; scope < NR_SCOPES; scope++) {
		for (uint32_t i = 0; i < totals->counters.count; i++) {
			const struct counter_sum *sum = intern_value(&totals->counters, i);

			if (sum->info.scope != scope || !sum->nr_series)
				continue;
			count++;
			if (all || counter_is_telling(summary->capture, sum))
				add_sampled(&grid, summary, sum);
			else
				hidden++;
		}
	}
	if (count) {
		fputs("\nWhat else was going on:\n\n", out);
		grid_print(&grid, out, hidden);
	}
	grid_clear(&grid);
}

static void print_absent(FILE *out, const struct annotation_totals *totals)
{
	char **notes = absence_notes(totals);

	for (size_t i = 0; notes[i]; i++) {
		fputs(i ? "" : "\n", out);
		escape_print(out, notes[i], 0);
		fputc('\n', out);
		free(notes[i]);
	}
	free(notes);
}

static void print_log_size(FILE *out, const uint64_t *counts)
{
	if (counts[ANNOTATION_MESSAGE] || counts[ANNOTATION_ENTRY] || counts[ANNOTATION_CALL])
		fprintf(out,
			"\nLogged: %s message%s, %s entr%s and %s call%s; 'kontend dump FILE' prints those in a capture.\n",
			format_count(counts[ANNOTATION_MESSAGE]).text,
			plural(counts[ANNOTATION_MESSAGE]),
			format_count(counts[ANNOTATION_ENTRY]).text,
			counts[ANNOTATION_ENTRY] == 1 ? "y" : "ies",
			format_count(counts[ANNOTATION_CALL]).text,
			plural(counts[ANNOTATION_CALL]));
}

void annotation_totals_write_text(FILE *out, const struct summary *summary, size_t limit)
{
	const struct annotation_totals *totals = &summary->annotation_totals;

	if (totals->intervals.count) {
		fputs("\nIntervals:\n\n", out);
		durations_write_table(out, totals, &totals->intervals, limit);
	}
	if (totals->timers.count) {
		fputs("\nTimers:\n\n", out);
		durations_write_table(out, totals, &totals->timers, limit);
	}
	print_named_counters(out, totals, limit);
	print_sampled(out, summary, !limit);
	print_absent(out, totals);
	print_log_size(out, totals->nr_annotations);
}

static void print_interval_wait(FILE *out, const struct ranking *ranking, const struct group *group,
				uint32_t interval)
{
	const struct intern *intervals = &ranking->summary->annotation_totals.intervals;
	char *lock = site_cell(ranking->capture, KEY_LOCK, group->site, 0);
	uint64_t total_ns = 0;

	for (uint32_t i = 0; i < intervals->count; i++) {
		const struct duration_sum *sum = intern_value(intervals, i);

		total_ns += sum->name == interval ? sum->stats.wait_ns : 0;
	}
	escape_print(out, capture_string(ranking->capture, interval), 0);
	fprintf(out, " lost %s to ", format_duration(group->stats.wait_ns).text);
	escape_print(out, lock, 0);
	fprintf(out, " (%s), %s of its %s.\n", lock_type_name(group->type),
		format_percent(group->stats.wait_ns, total_ns).text,
		format_duration(total_ns).text);
	free(lock);
}

void interval_waits_write_text(FILE *out, const struct summary *summary)
{
	const struct query query = { .keys = { KEY_INTERVAL, KEY_LOCK }, .nr_keys = 2 };
	struct ranking *ranking = ranking_new(summary, &query);
	bool outside = false, lost = false;
	size_t count = 0;

	fputc('\n', out);
	for (size_t i = 0; i < ranking->nr_groups; i++) {
		uint32_t interval =
			capture_site(summary->capture, ranking->groups[i].site)->interval;

		if (!interval)
			outside = true;
		else if (interval == CAPTURE_INTERVAL_UNKNOWN)
			lost = true;
		else if (count++ < MAX_INTERVAL_WAITS)
			print_interval_wait(out, ranking, &ranking->groups[i], interval);
	}
	if (!summary->annotation_totals.intervals.count)
		fputs("No intervals were seen; a program marks them with KONTEND_SCOPE().\n", out);
	if (outside)
		fputs(LABEL_NO_INTERVAL ": outside every interval that had ended.\n", out);
	if (lost)
		fputs(LABEL_INTERVAL_LOST
		      ": the events that would tell the interval were lost or not kept.\n",
		      out);
	ranking_free(ranking);
}
