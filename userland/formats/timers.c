// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/timers.h"

#include <stdlib.h>

#include "formats/table_cells.h"
#include "formats/grid.h"
#include "formats/site_json.h"
#include "shared/timer_text.h"
#include "util/alloc.h"
#include "util/escape.h"

void timers_write_text(FILE *out, const struct summary *summary)
{
	const struct intern *timers = &summary->annotation_totals.timers;

	for (uint32_t i = 0; i < timers->count; i++) {
		const struct duration_sum *timer = intern_value(timers, i);
		const struct stats *stats = &timer->stats;

		escape_print(out, capture_string(summary->capture, timer->name), 0);
		fputs(": ", out);
		escape_print(out, capture_string(summary->capture, timer->description), 0);
		fprintf(out, "\n%s",
			kontend_timer_text(stats->count, stats->wait_ns, stats->min_ns,
					   stats->max_ns)
				.text);
	}
}

/* Add @sum's row to @grid, or the titles if it is NULL. */
static void add_row(struct grid *grid, const struct annotation_totals *totals, bool timers,
		    const struct duration_sum *sum)
{
	static const enum figure figures[] = { FIGURE_COUNT, FIGURE_MEAN, FIGURE_P50, FIGURE_P99,
					       FIGURE_MAX };
	const struct capture *capture = totals->capture;

	grid_add_figure(grid, sum ? format_duration(sum->stats.wait_ns).text : "TOTAL");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		if (!sum)
			grid_add_figure(grid, figure_title(figures[i]));
		else if (sum->stats.count || figures[i] == FIGURE_COUNT)
			grid_add_figure(grid, figure_text(NULL, &sum->stats, figures[i]).text);
		else
			grid_add_figure(grid, "-");
	}
	grid_add_text(grid, sum	   ? capture_string(capture, sum->name) :
			    timers ? "TIMER" :
				     "INTERVAL");
	if (annotation_totals_needs_origins(totals))
		grid_add_name(grid, sum ? worker_label(capture, sum->node) : xasprintf("NODE"));
	if (timers) {
		grid_add_text(grid, sum ? capture_string(capture, sum->owner) : "OWNER");
		grid_add_text(grid,
			      sum ? capture_string(capture, sum->description) : "DESCRIPTION");
	}
	grid_end_row(grid);
}

void durations_write_table(FILE *out, const struct annotation_totals *totals,
			   const struct intern *sums, size_t limit)
{
	const struct duration_sum **ranked = durations_ranked(sums);
	size_t shown = limit && limit < sums->count ? limit : sums->count;
	bool timers = sums == &totals->timers;
	struct grid grid = { 0 };

	add_row(&grid, totals, timers, NULL);
	for (size_t i = 0; i < shown; i++)
		add_row(&grid, totals, timers, ranked[i]);
	grid_print(&grid, out, sums->count - shown);
	grid_clear(&grid);
	free(ranked);
}

void timers_write_table(FILE *out, const struct summary *summary)
{
	durations_write_table(out, &summary->annotation_totals, &summary->annotation_totals.timers,
			      0);
}

void durations_json(struct json *json, const char *key, const struct annotation_totals *totals,
		    const struct intern *sums)
{
	const struct duration_sum **ranked = durations_ranked(sums);
	const struct capture *capture = totals->capture;

	json_newline(json);
	json_array_begin(json, key);
	for (uint32_t i = 0; i < sums->count; i++) {
		const struct duration_sum *sum = ranked[i];

		json_newline(json);
		json_object_begin(json, NULL);
		json_string(json, "name", capture_string(capture, sum->name));
		if (sums == &totals->timers) {
			json_string(json, "description", capture_string(capture, sum->description));
			json_string(json, "owner", capture_string(capture, sum->owner));
		}
		node_json(json, capture, sum->node);
		json_uint(json, "count", sum->stats.count);
		json_uint(json, "total_ns", sum->stats.wait_ns);
		figures_json(json, FIGURES_SPREAD, &sum->stats);
		json_object_end(json);
	}
	json_array_end(json);
	free(ranked);
}

void timers_write_json(FILE *out, const struct summary *summary)
{
	struct json json = { .out = out };

	json_object_begin(&json, NULL);
	json_uint(&json, "version", 1);
	durations_json(&json, "timers", &summary->annotation_totals,
		       &summary->annotation_totals.timers);
	json_object_end(&json);
}
