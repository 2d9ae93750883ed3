// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/measure.h"
#include "formats/event_lines.h"
#include "util/units.h"

/* Lines are flushed as a period ends. */
#define FLUSH_NS (200 * NS_PER_MS)

static unsigned int line_flags;

static bool parse_stacks(const char *value)
{
	line_flags |= EVENT_LINES_STACKS;
	return true;
}

static int run_trace(struct options *options)
{
	struct measurement measurement = {
		.options = options,
		.request = { .wants = WANT_EVENTS | WANT_TIMERS | WANT_WAITERS,
			     .period_ns = FLUSH_NS,
			     .bounded = true },
		.output_mode = 0666,
		.prints_as_it_goes = true,
	};
	struct capture_sink *lines;
	int status, err;

	if (options->given & OPTION_JSON)
		line_flags |= EVENT_LINES_JSON;
	if (options->given & OPTIONS_STACKS)
		line_flags |= EVENT_LINES_STACKS;
	status = measure_open(&measurement);
	if (status)
		return status;

	lines = event_lines_new(measurement.capture, measurement.output.file, line_flags);
	err = measure_run(&measurement, lines);
	event_lines_free(lines);
	return measure_close(&measurement, err);
}

static const struct command_option trace_options[] = {
	PARSED_OPTION("stacks", NULL, "print each wait's stack", parse_stacks),
	{ NULL },
};

static const struct command trace_command = {
	.name = "trace",
	.group = COMMAND_MEASURE,
	.summary = "print each wait, and instrumented code's events, as they come",
	.help = "Prints a line for each wait, in time order, and one wherever events were lost.\n"
		"Instrumented modules' events come with them, and those of COMMAND or -p.\n"
		"A busy machine waits faster than a terminal scrolls: filter, or use -o.\n"
		"\n"
		"Examples:\n"
		"  kontend trace --min-wait 10ms --stacks\n"
		"  kontend trace --lock mmap_lock --json -d 5 | jq .wait_ns\n",
	.shared = OPTIONS_FILTERS | OPTIONS_STACKS | OPTION_DURATION | OPTION_COMMAND |
		  OPTION_USER_LOCKS | OPTION_INFER_HOLDERS | OPTION_RING_SIZE | OPTION_OUTPUT |
		  OPTION_JSON,
	.options = trace_options,
	.run = run_trace,
};
REGISTER_COMMAND(trace_command);
