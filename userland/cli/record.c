// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/command.h"
#include "cli/counter_options.h"
#include "cli/measure.h"
#include "cli/trigger_options.h"
#include "file/writer.h"
#include "trigger/trigger.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* Counts what goes into the file, for the closing message. */
struct record_counts {
	struct capture_sink sink;
	uint64_t duration_ns;
	uint64_t waits;
	uint64_t annotations;
	uint64_t dropped;
	uint64_t lost_events;
};

static bool no_events;
static bool with_counters;
static const char *node_name;
static unsigned int period_ms;

static bool parse_node(const char *value)
{
	node_name = value;
	return true;
}

static bool parse_period(const char *value)
{
	uint64_t ns;

	if (parse_duration("--period", value, &ns))
		return false;
	if (ns < 10 * NS_PER_MS || ns > NS_PER_SECOND) {
		message("--period: '%s' is out of range; give from 10ms to 1s", value);
		return false;
	}
	period_ms = ns / NS_PER_MS;
	return true;
}

static struct record_counts *counts_of(struct capture_sink *sink)
{
	return container_of(sink, struct record_counts, sink);
}

static int count_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	counts_of(sink)->annotations++;
	return sink_annotation(sink->next, annotation);
}

static int count_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	/* Damage has had a message of its own. */
	if (loss->reason != CAPTURE_LOSS_DAMAGED)
		counts_of(sink)->lost_events += loss->count;
	return sink_loss(sink->next, loss);
}

static int count_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct record_counts *counts = counts_of(sink);

	counts->duration_ns += period->end_ns - period->start_ns;
	counts->waits += period->dropped_count;
	counts->dropped += period->dropped_count;
	return sink_period(sink->next, period);
}

static int count_row(struct capture_sink *sink, const struct capture_row *row)
{
	counts_of(sink)->waits += row->stats.count;
	return sink_row(sink->next, row);
}

static void print_counts(const struct record_counts *counts, const char *name, uint64_t bytes)
{
	message("wrote %s waits over %s to %s (%s)", format_count(counts->waits).text,
		format_duration(counts->duration_ns).text, name, format_size(bytes).text);
	if (counts->annotations)
		message("it also holds %s events of instrumented code",
			format_count(counts->annotations).text);
	if (counts->dropped)
		message("%s waits are only in the totals, as a table or a program's ring was full; raise --table-size or --ring-size",
			format_count(counts->dropped).text);
	if (counts->lost_events)
		message("%s events were lost to a full ring, though the totals count every wait; raise --ring-size, or use --min-wait",
			format_count(counts->lost_events).text);
}

static int write_capture(struct measurement *measurement)
{
	struct record_counts counts = {
		.sink = { .annotation = count_annotation,
			  .loss = count_loss,
			  .period = count_period,
			  .row = count_row },
	};
	struct writer *writer;
	struct timespec now;
	int err;

	clock_gettime(CLOCK_REALTIME, &now);
	writer = writer_new(measurement->capture, measurement->output.file,
			    no_events ? 0 : CAPTURE_HAS_EVENTS,
			    now.tv_sec * NS_PER_SECOND + now.tv_nsec);
	writer_keep_first_node(writer);
	counts.sink.next = writer_sink(writer);
	err = measure_run(measurement, &counts.sink) ?: writer_finish(writer);
	if (!err)
		print_counts(&counts, measurement->output.name, writer_bytes(writer));
	writer_free(writer);
	return err;
}

static bool trigger_is_usable(const char *output)
{
	if (!trigger_options()->nr_conditions)
		message("--before, --after, --hold-off, --keep and --window-size need --trigger; add one, such as --trigger 'wait>10ms'");
	else if (no_events)
		message("--trigger needs events; leave out --no-events");
	else if (!strcmp(output, "-") || !strncmp(output, "/dev/std", strlen("/dev/std")))
		message("--trigger saves a file for each hit, which a pipe cannot hold; give -o a name or a directory");
	else
		return true;
	return false;
}

static int watch_for_hits(struct measurement *measurement, struct trigger *trigger)
{
	int err = measure_run(measurement, trigger_start(trigger, measurement->capture));
	int save_err = trigger_finish(trigger);

	if (measurement->started)
		trigger_print_counts(trigger);
	return err ?: save_err;
}

/* The trigger writes its own files, so the measurement gets no output. */
static int record_hits(struct measurement *measurement, struct options *options)
{
	struct trigger *trigger;
	int status;

	if (!trigger_is_usable(options->output))
		return EXIT_USAGE;
	trigger = trigger_new(trigger_options(), options->output);
	if (!trigger)
		return EXIT_FAILURE;

	options->output = NULL;
	measurement->output_flags = 0;
	measurement->request.period_ns = (period_ms ?: TRIGGER_PERIOD_MS) * NS_PER_MS;
	measurement->request.overwrite = true;
	status = measure_open(measurement);
	if (!status)
		status = measure_close(measurement, watch_for_hits(measurement, trigger));
	trigger_free(trigger);
	return status;
}

static int run_record(struct options *options)
{
	struct measurement measurement = {
		.options = options,
		.request = {
			/* A recording that is cut short must still show a stuck lock. */
			.wants = WANT_STATS | WANT_TIMERS | WANT_WAITERS | WANT_PERIOD_WAITERS |
				 WANT_THREAD_TIMES | (no_events ? 0 : WANT_EVENTS),
			.period_ns = period_ms ? period_ms * NS_PER_MS : NS_PER_SECOND,
			.counters = with_counters ? counter_options() : NULL,
			.node_name = node_name,
			.bounded = true,
			.spares_resets = !trigger_options()->given,
			.may_end_periods_early = !trigger_options()->given,
		},
		.output_mode = 0600,
		.output_flags = OUTPUT_BINARY,
	};
	int status;

	if (!options->output) {
		message("name the capture with -o FILE, or use '-o -' for a pipe");
		return EXIT_USAGE;
	}
	if (counter_option_given() && !with_counters) {
		message("%s needs --counters; add that, or leave it out", counter_option_given());
		return EXIT_USAGE;
	}
	/* Counters and programs' waits still come through rings. */
	if (no_events && (options->given & OPTION_INFER_HOLDERS ||
			  (options->given & OPTION_RING_SIZE && !with_counters &&
			   !(options->given & (OPTION_COMMAND | OPTION_PID | OPTION_TID))))) {
		message("--infer-holders and --ring-size need events; leave out --no-events");
		return EXIT_USAGE;
	}
	if (trigger_options()->given)
		return record_hits(&measurement, options);

	status = measure_open(&measurement);
	if (status)
		return status;
	return measure_close(&measurement, write_capture(&measurement));
}

static const struct command_option record_options[] = {
	FLAG_OPTION("no-events", "save only statistics: far smaller", &no_events),
	PARSED_OPTION("period", "TIME", "save statistics this often (default 1s)", parse_period),
	PARSED_OPTION("node", "NAME", "label the capture so, not by the host name", parse_node),
	PARSED_OPTION("trigger", "WHEN", "save only around 'wait>10ms' and the like",
		      trigger_parse_condition),
	PARSED_OPTION("before", "TIME", "save this much before a hit (default 5s)",
		      trigger_parse_before),
	PARSED_OPTION("after", "TIME", "and this much after its end (default 2s)",
		      trigger_parse_after),
	PARSED_OPTION("hold-off", "TIME", "save only worse hits for this long (default 10s)",
		      trigger_parse_hold_off),
	PARSED_OPTION("keep", "COUNT", "keep this many files, of any run (default 10)",
		      trigger_parse_keep),
	PARSED_OPTION("window-size", "SIZE", "memory for what is to be saved (default 64M)",
		      trigger_parse_window_size),
	FLAG_OPTION("counters", "also sample thread, process and system counters", &with_counters),
	{ NULL },
};

static const struct command record_command = {
	.name = "record",
	.group = COMMAND_CAPTURE,
	.summary = "measure into a capture file that opens anywhere",
	.help = "Saves statistics over time, every wait, and all their names to -o FILE, for -d,\n"
		"until Ctrl-C, or while COMMAND runs. If it is killed, the file stays readable.\n"
		"\n"
		"With --trigger it can run for days, and saves only the seconds around each hit, to\n"
		"FILE-DATE-TIME. WHEN is 'wait>TIME', 'interval:NAME>TIME' or signal (SIGUSR1), and\n"
		"may be repeated. The period is then 250ms.\n"
		"\n"
		"Examples:\n"
		"  kontend record -o night.kontend --no-events -d 8h\n"
		"  kontend record -o build.kontend -- make -j8\n"
		"  kontend record -o stall.kontend --trigger 'wait>10ms'\n",
	.shared = OPTIONS_FILTERS | OPTIONS_STACKS | OPTION_DURATION | OPTION_COMMAND |
		  OPTION_USER_LOCKS | OPTION_INFER_HOLDERS | OPTION_TABLE_SIZE | OPTION_RING_SIZE |
		  OPTION_OUTPUT,
	.options = record_options,
	.common_options = counter_option_table,
	.run = run_record,
};
REGISTER_COMMAND(record_command);
