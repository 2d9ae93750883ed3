// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/annotation_totals_json.h"

#include <stdlib.h>

#include "formats/site_json.h"
#include "formats/timers.h"

/* Begin an object in the array @key, which is itself begun if *@count is still 0. */
static void begin_entry(struct json *json, const char *key, size_t *count,
			const struct capture *capture, const struct capture_counter *counter)
{
	if (!(*count)++) {
		json_newline(json);
		json_array_begin(json, key);
	}
	json_newline(json);
	json_object_begin(json, NULL);
	if (counter->scope != SCOPE_NAMED)
		json_string(json, "scope", scope_name(counter->scope));
	json_string(json, "name", capture_string(capture, counter->name));
	node_json(json, capture, counter->node);
}

static void write_series(struct json *json, const char *key, const struct annotation_totals *totals,
			 bool named)
{
	size_t count = 0;

	for (uint32_t i = 0; i < totals->series.count; i++) {
		const struct series *series = intern_value(&totals->series, i);
		const struct capture_counter *counter = &series->counter->info;
		char *subject;

		if ((counter->scope == SCOPE_NAMED) != named)
			continue;
		begin_entry(json, key, &count, totals->capture, counter);
		json_uint(json, named ? "pid" : "id", series->last.id);
		subject = subject_label(totals->capture, &series->last);
		json_string(json, named ? "process" : "subject", subject);
		free(subject);
		if (!named)
			json_string(json, "unit", unit_name(counter->unit));
		json_int(json, "first", series->first);
		json_int(json, "last", series->last.value);
		json_int(json, "min", series->min);
		json_int(json, "max", series->max);
		if (counter->cumulative)
			json_uint(json, "increase", series->increase);
		json_object_end(json);
	}
	if (count)
		json_array_end(json);
}

static void write_absent(struct json *json, const struct annotation_totals *totals)
{
	size_t count = 0;

	for (uint32_t i = 0; i < totals->counters.count; i++) {
		const struct counter_sum *sum = intern_value(&totals->counters, i);

		if (!sum->info.absent)
			continue;
		begin_entry(json, "absent", &count, totals->capture, &sum->info);
		json_string(json, "reason", capture_string(totals->capture, sum->info.absent));
		json_object_end(json);
	}
	if (count)
		json_array_end(json);
}

void annotation_totals_json(struct json *json, const struct annotation_totals *totals)
{
	if (totals->intervals.count)
		durations_json(json, "intervals", totals, &totals->intervals);
	if (totals->timers.count)
		durations_json(json, "timers", totals, &totals->timers);
	write_series(json, "counters", totals, true);
	write_series(json, "sampled", totals, false);
	write_absent(json, totals);
}
