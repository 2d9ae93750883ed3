// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/html/html_annotations.h"

#include <stdlib.h>

#include "formats/counter_text.h"
#include "formats/html/html_text.h"
#include "formats/site_json.h"

#define MAX_DURATIONS 1000
#define PLOT_POINTS 240

static void put_origin(struct json *json, const struct activity *activity, uint32_t node)
{
	if (activity_needs_origins(activity))
		put_and_free(json, "node", worker_label(activity->capture, node));
}

static void put_durations(struct json *json, const char *key, const struct activity *activity,
			  const struct intern *sums)
{
	const struct duration_sum **ranked = durations_ranked(sums);

	json_object_begin(json, key);
	json_uint(json, "count", sums->count);
	json_array_begin(json, "rows");
	for (uint32_t i = 0; i < sums->count && i < MAX_DURATIONS; i++) {
		json_newline(json);
		json_object_begin(json, NULL);
		put_text(json, "name", capture_string(activity->capture, ranked[i]->name));
		put_origin(json, activity, ranked[i]->node);
		json_uint(json, "count", ranked[i]->stats.count);
		json_uint(json, "total_ns", ranked[i]->stats.wait_ns);
		figures_json(json, FIGURES_SPREAD, &ranked[i]->stats);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
	free(ranked);
}

/* They span the same time as the chart of waiting. Those with no data are null. */
static void put_points(struct json *json, const struct summary_timeline *timeline,
		       const struct counter_sum *sum, bool mean)
{
	double step_ns = (double)timeline->slot_ns * timeline->nr_slots / PLOT_POINTS;
	double scale = sum->info.cumulative ? 1e9 : mean ? 1.0 / sum->nr_series : 1;

	json_array_begin(json, "points");
	for (int i = 0; i < PLOT_POINTS; i++) {
		double rate = plot_rate(sum->plot, timeline->start_wall_ns + (int64_t)(i * step_ns),
					timeline->start_wall_ns + (int64_t)((i + 1) * step_ns));

		json_double(json, NULL, rate * scale);
	}
	json_array_end(json);
}

static void put_plot(struct json *json, const struct summary *summary,
		     const struct counter_sum *sum)
{
	bool mean = !sum->info.cumulative && sum->info.scope == SCOPE_CPU;

	json_newline(json);
	json_object_begin(json, NULL);
	put_text(json, "name", capture_string(summary->capture, sum->info.name));
	json_string(json, "scope",
		    sum->info.scope == SCOPE_NAMED ? "named" : scope_name(sum->info.scope));
	put_origin(json, &summary->activity, sum->info.node);
	put_and_free(json, "most", subject_label(summary->capture, &sum->most->last));
	json_uint(json, "subjects", sum->nr_series);
	json_string(json, "unit", unit_name(sum->info.unit));
	json_bool(json, "rate", sum->info.cumulative);
	json_bool(json, "mean", mean);
	json_bool(json, "telling",
		  sum->info.scope == SCOPE_NAMED || counter_is_telling(summary->capture, sum));
	put_points(json, &summary->timeline, sum, mean);
	json_object_end(json);
}

static bool has_plot(const struct counter_sum *sum)
{
	return sum->plot && (!sum->info.cumulative || sum->increase);
}

void html_activity_write(struct json *json, const struct summary *summary)
{
	const struct activity *activity = &summary->activity;
	char **notes = absence_notes(activity);
	size_t unplotted = 0;

	put_durations(json, "intervals", activity, &activity->intervals);
	put_durations(json, "timers", activity, &activity->timers);
	json_array_begin(json, "plots");
	for (uint32_t i = 0; i < activity->counters.count; i++) {
		const struct counter_sum *sum = intern_value(&activity->counters, i);

		if (has_plot(sum))
			put_plot(json, summary, sum);
		else
			unplotted += !!sum->nr_series;
	}
	json_array_end(json);
	json_uint(json, "unplotted", unplotted);
	json_array_begin(json, "absent");
	for (size_t i = 0; notes[i]; i++)
		put_and_free(json, NULL, notes[i]);
	json_array_end(json);
	free(notes);
}
