// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "cli/counter_options.h"
#include "cli/measure.h"
#include "formats/counter_table.h"
#include "formats/grid.h"
#include "util/alloc.h"
#include "util/intern.h"
#include "util/json.h"
#include "util/list.h"
#include "util/message.h"
#include "util/units.h"

#define DEFAULT_ROWS 10
#define DEFAULT_PERIOD_MS 1000
#define JSON_FLUSH_MS 100

static bool lists;
static unsigned int period_ms;

static struct measurement measurement;
static struct grid list_grid;
static struct intern units = { .value_size = sizeof(uint8_t) }; /* by name */
static struct intern absent = { .value_size = sizeof(char *) }; /* reason -> the names */
static bool told_absent;
static uint64_t lost, missed_ticks;
static struct intern missed = { .value_size = sizeof(int64_t) }; /* by name */

static bool parse_table_period(const char *value)
{
	uint64_t ns;

	if (parse_duration("--period", value, &ns))
		return false;
	period_ms = ns / NS_PER_MS;
	if (ns >= 10 * NS_PER_MS && ns <= KONTEND_MAX_PERIOD_NS)
		return true;
	message("--period: '%s' is out of range; give from 10ms to 1h", value);
	return false;
}

static const char *text_of(uint32_t string)
{
	return capture_string(measurement.capture, string);
}

static void *entry_for(struct intern *map, uint32_t string)
{
	return intern_get(map, text_of(string), strlen(text_of(string)), NULL);
}

static int flush(struct capture_sink *sink)
{
	return fflush(measurement.output.file) ? -errno : 0;
}

static int list_as_json(struct capture_sink *sink, const struct capture_counter *counter)
{
	struct json json = { .out = measurement.output.file };

	json_object_begin(&json, NULL);
	json_string(&json, "scope", scope_name(counter->scope));
	json_string(&json, "name", text_of(counter->name));
	json_string(&json, "unit", unit_name(counter->unit));
	json_bool(&json, "cumulative", counter->cumulative);
	if (counter->absent)
		json_string(&json, "absent", text_of(counter->absent));
	json_object_end(&json);
	return 0;
}

static void add_list_row(const char *scope, const char *name, const char *unit, const char *kind,
			 const char *reason)
{
	const char *const cells[] = { scope, name, unit, kind, reason };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		grid_add_text(&list_grid, cells[i]);
	grid_end_row(&list_grid);
}

static int list_as_text(struct capture_sink *sink, const struct capture_counter *counter)
{
	if (!list_grid.nr_cells)
		add_list_row("SCOPE", "NAME", "UNIT", "KIND", "ABSENT BECAUSE");
	add_list_row(scope_name(counter->scope), text_of(counter->name), unit_name(counter->unit),
		     counter->cumulative ? "cumulative" : "level", text_of(counter->absent));
	return 0;
}

static int print_json(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct json json = { .out = measurement.output.file };

	json_object_begin(&json, NULL);
	json_uint(&json, "time_ns", sample->time_ns);
	json_string(&json, "scope", scope_name(sample->scope));
	json_uint(&json, "id", sample->id);
	json_string(&json, "name", text_of(sample->name));
	if (*(uint8_t *)entry_for(&units, sample->name) == UNIT_THOUSANDTHS)
		json_thousandths(&json, "value", sample->value);
	else
		json_int(&json, "value", sample->value);
	json_object_end(&json);
	return 0;
}

/* The stage in front of either format, which keeps what there is to say on standard error. */
static int note_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	*(uint8_t *)entry_for(&units, counter->name) = counter->unit;
	/* Threads and processes share names. */
	if (counter->absent && !told_absent)
		list_add_once(entry_for(&absent, counter->absent), text_of(counter->name));
	return sink_counter(sink->next, counter);
}

static int note_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	for (uint32_t id = 0; !told_absent && id < absent.count; id++) {
		char **names = intern_value(&absent, id);

		message("no %s: %s", *names, (const char *)intern_key(&absent, id, NULL));
		free(*names);
	}
	told_absent = true;
	if (sample->scope == SCOPE_SYSTEM && !strncmp(text_of(sample->name), "missed_", 7)) {
		int64_t *last = entry_for(&missed, sample->name);

		missed_ticks += sample->value - *last;
		*last = sample->value;
	}
	return sink_sample(sink->next, sample);
}

static int note_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	lost += loss->task ? 0 : loss->count;
	return 0;
}

static int list_counters(bool as_json)
{
	struct capture_sink sink = { .counter = as_json ? list_as_json : list_as_text };
	int err = measure_run(&measurement, &sink);

	if (!err && !as_json)
		grid_print(&list_grid, measurement.output.file, 0);
	grid_clear(&list_grid);
	return err;
}

static int print_counters(const struct options *options)
{
	size_t rows = options->given & OPTION_ROWS ? options->query.limit ?: SIZE_MAX :
						     DEFAULT_ROWS;
	struct capture_sink json_lines = { .sample = print_json, .period_end = flush };
	struct capture_sink notes = { .counter = note_counter,
				      .sample = note_sample,
				      .loss = note_loss };
	struct capture_sink *table = NULL;
	int err;

	if (!(options->given & OPTION_JSON)) {
		table = counter_table_new(measurement.output.file, rows);
		counter_table_use(table, measurement.capture);
	}
	notes.next = table ?: &json_lines;
	err = measure_run(&measurement, &notes);
	if (table)
		counter_table_free(table);
	if (missed_ticks)
		message("sampling ran late and missed %s of its ticks; a longer period misses fewer",
			format_count(missed_ticks).text);
	if (lost)
		message("%s records were lost to a full ring, so some changes show late; raise --ring-size",
			format_count(lost).text);
	return err;
}

static int run_counters(struct options *options)
{
	bool as_json = options->given & OPTION_JSON;
	int status;

	if (lists && (options->given & (OPTION_DURATION | OPTION_COMMAND))) {
		message("--list measures nothing; leave out -d and the command");
		return EXIT_USAGE;
	}
	if (as_json && (period_ms || (options->given & OPTION_ROWS))) {
		message("--period and -n shape the table, and --json prints every sample; for fewer, use --sample-period");
		return EXIT_USAGE;
	}
	if (!period_ms)
		period_ms = DEFAULT_PERIOD_MS;
	if (lists)
		options->duration_ns = 1;
	measurement = (struct measurement){
		.options = options,
		.request = { .counters = counter_options(),
			     .period_ns = (as_json ? JSON_FLUSH_MS : period_ms) * NS_PER_MS,
			     .bounded = true },
		.output_mode = 0666,
	};
	status = measure_open(&measurement);
	if (status)
		return status;
	return measure_close(&measurement,
			     lists ? list_counters(as_json) : print_counters(options));
}

static const struct command_option counters_options[] = {
	PARSED_OPTION("period", "TIME", "print a table this often (default 1s)",
		      parse_table_period),
	FLAG_OPTION("list", "list the counters, and why any is absent", &lists),
	{ NULL },
};

static const struct command counters_command = {
	.name = "counters",
	.group = COMMAND_MEASURE,
	.summary = "sample counters of threads, processes and the system",
	.help = "Shows what else is going on: CPU time, run queues, faults, memory, reclaim and\n"
		"throttling. The target is -p or COMMAND, with all that it starts, or else every\n"
		"thread. --json prints each change. 'kontend watch' alters the watch list meanwhile.\n"
		"\n"
		"Examples:\n"
		"  kontend counters -p 4312\n"
		"  kontend counters --json -p 4312 --watch 4315 --fast-period 1ms -d 5\n",
	.shared = OPTION_PID | OPTION_TID | OPTION_CGROUP | OPTION_CPUS | OPTION_ROWS |
		  OPTION_DURATION | OPTION_COMMAND | OPTION_RING_SIZE | OPTION_OUTPUT | OPTION_JSON,
	.options = counters_options,
	.common_options = counter_option_table,
	.run = run_counters,
};
REGISTER_COMMAND(counters_command);
