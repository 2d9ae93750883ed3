// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/measure.h"
#include "cli/show.h"
#include "stages/thinning.h"
#include "util/message.h"
#include "util/units.h"

static bool histograms;

static void show(struct measurement *measurement, struct summary *summary)
{
	summary_note_filter(summary, &measurement->options->filter);
	summary_finish(summary);
	if (measurement->started)
		show_summary(measurement->output.file, summary, measurement->options, histograms);
	summary_free(summary);
}

static int measure_intervals(struct measurement *measurement)
{
	struct summary *summary = summary_new(measurement->capture);
	int err;

	summary_split_by_interval(summary, measurement->capture);
	err = measure_run(measurement, &summary->sink);
	show(measurement, summary);
	return err;
}

static int measure_sums(struct measurement *measurement)
{
	struct capture *kept = capture_new();
	struct summary *summary = summary_new(kept);
	const struct query query = show_keys(measurement->options, summary);
	struct capture_sink *thinning =
		thinning_new(measurement->capture, kept, query.keys, query.nr_keys, &summary->sink);
	int err = measure_run(measurement, thinning);

	thinning_finish(thinning);
	show(measurement, summary);
	capture_free(kept);
	return err;
}

static int run_stat(struct options *options)
{
	struct measurement measurement = {
		.options = options,
		.request = { .wants = WANT_STATS | WANT_TIMERS | WANT_WAITERS | WANT_PASSED_TIME |
				      WANT_THREAD_TIMES,
			     .period_ns = NS_PER_SECOND,
			     .may_end_periods_early = true },
		.output_mode = show_mode(options),
	};
	bool by_interval = query_has(&options->query, KEY_NEEDS_EVENTS);
	int status, err;

	/* A program's lock waits come through its rings. */
	if ((options->given & OPTION_RING_SIZE) && !by_interval &&
	    !(options->given & (OPTION_INFER_HOLDERS | OPTION_COMMAND | OPTION_PID | OPTION_TID))) {
		message("stat needs rings only for --infer-holders, --by interval and programs; did you mean --table-size?");
		return EXIT_USAGE;
	}
	if (histograms && options->given & OPTION_CSV)
		message("note: --csv has no place for --histogram; --json has");
	if (by_interval)
		measurement.request.wants |= WANT_EVENTS;
	measurement.request.bounded = !by_interval;
	status = measure_open(&measurement);
	if (status)
		return status;

	err = by_interval ? measure_intervals(&measurement) : measure_sums(&measurement);
	return measure_close(&measurement, err);
}

static const struct command_option stat_options[] = {
	FLAG_OPTION("histogram", "show each row's histogram", &histograms),
	{ NULL },
};

static const struct command stat_command = {
	.name = "stat",
	.group = COMMAND_MEASURE,
	.summary = "measure, then rank the locks by the time lost to them",
	.help = "Measures the whole machine, unless filtered, for -d, until Ctrl-C, or while\n"
		"COMMAND runs. Rows are grouped by lock and caller unless --by says otherwise.\n"
		"\n"
		"Examples:\n"
		"  kontend stat -d 10\n"
		"  kontend stat --by lock,holder --type mutex,rwsem -p 4182\n"
		"  kontend stat --by stack -n 3 -- make -j8\n"
		"  kontend stat --by interval,lock -- ./server\n",
	.shared = OPTIONS_QUERY | OPTIONS_FILTERS | OPTIONS_STACKS | OPTION_DURATION |
		  OPTION_COMMAND | OPTION_USER_LOCKS | OPTION_INFER_HOLDERS | OPTION_TABLE_SIZE |
		  OPTION_RING_SIZE | OPTION_OUTPUT | OPTION_JSON | OPTION_CSV | OPTION_HOLDS,
	.options = stat_options,
	.run = run_stat,
};
REGISTER_COMMAND(stat_command);
