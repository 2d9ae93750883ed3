// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/options_request.h"
#include "cli/show.h"
#include "top/terminal.h"
#include "top/top.h"
#include "util/message.h"
#include "util/units.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (60 * NS_PER_SECOND)
/* However long the intervals are, the first is short, so that there is soon something to see. */
#define FIRST_INTERVAL_NS (500 * NS_PER_MS)
#define LIVE_OPTIONS (OPTION_DURATION | OPTIONS_STACKS | OPTION_TABLE_SIZE)

static uint64_t interval_ns;

static bool parse_interval(const char *value)
{
	if (parse_duration("--interval", value, &interval_ns))
		return false;
	if (interval_ns >= SHORTEST_INTERVAL_NS && interval_ns <= LONGEST_INTERVAL_NS)
		return true;
	message("--interval: '%s' is not from 100ms to 1m", value);
	return false;
}

static int browse_files(const struct options *options)
{
	struct input input = input_from_options(options);
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	int error = input_summarize(&input, capture, summary, &options->query);
	struct query query = show_query(options, summary);

	if (!error)
		error = top_browse(summary, &query);
	summary_free(summary);
	capture_free(capture);
	return input_exit_status(error);
}

static int watch_machine(const struct options *options)
{
	/* Nothing is merged, since any key may be asked for later. */
	struct request request = {
		.wants = WANT_STATS | WANT_PERIOD_WAITERS | WANT_PASSED_TIME | WANT_THREAD_TIMES,
		.period_ns = interval_ns ?: NS_PER_SECOND,
		.first_period_ns = FIRST_INTERVAL_NS,
		.bounded = true,
	};

	if (options_to_request(options, &request))
		return EXIT_USAGE;
	/* An early Ctrl-C must not leave the module loaded. */
	terminal_catch_signals();
	return top_watch(&request, &options->query) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_top(struct options *options)
{
	if (options->nr_operands && (interval_ns || options->given & LIVE_OPTIONS)) {
		message("-d, --interval, --depth, --user-stacks and --table-size are for the running machine; leave them out, or the files");
		return EXIT_USAGE;
	}
	if (!options->nr_operands && options->given & OPTIONS_TIME_RANGE) {
		message("--since and --until are for captures; name a file from 'kontend record'");
		return EXIT_USAGE;
	}
	if (!options->nr_operands && !query_check_keys(&options->query, KEY_NEEDS_EVENTS))
		return EXIT_USAGE;
	if (!isatty(STDOUT_FILENO)) {
		message("top needs a terminal; for a pipe or a file, use 'kontend %s'",
			options->nr_operands ? "report" : "stat");
		return EXIT_FAILURE;
	}
	return options->nr_operands ? browse_files(options) : watch_machine(options);
}

static const struct command_option top_options[] = {
	PARSED_OPTION("interval", "DURATION", "how often to refresh (default 1s)", parse_interval),
	{ NULL },
};

static const struct command top_command = {
	.name = "top",
	.group = COMMAND_MEASURE,
	.summary = "watch the most contended locks, or browse captures",
	.operands = "[FILE...]",
	.help = "Shows the running machine or, given files, their sum. Press ? for the keys.\n",
	.shared = OPTIONS_QUERY | OPTIONS_FILTERS | OPTIONS_TIME_RANGE | LIVE_OPTIONS,
	.options = top_options,
	.run = run_top,
};

REGISTER_COMMAND(top_command);
