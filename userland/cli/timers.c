// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "cli/command.h"
#include "cli/export_mode.h"
#include "cli/input.h"
#include "formats/timers.h"
#include "source/module/loading.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"

/* A stage that forwards only timers, so that no source decodes events for it. */
struct reading {
	struct capture_sink sink;
	struct summary *summary;
};

static bool as_table;

static int take_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	return sink_timer(&container_of(sink, struct reading, sink)->summary->sink, timer);
}

static int print_timers(const struct options *options, const struct summary *summary)
{
	struct output output;
	int err = output_open(&output, options->output, export_mode(options, 0666),
			      options->output_flags);

	if (err)
		return err;
	if (options->given & OPTION_JSON)
		timers_write_json(output.file, summary);
	else if (!summary->annotation_totals.timers.count)
		message("there are no timers; code declares them with KONTEND_TIMER()");
	else if (as_table)
		timers_write_table(output.file, summary);
	else
		timers_write_text(output.file, summary);
	return output_close(&output);
}

static int run_timers(struct options *options)
{
	struct request request = { .origin = FROM_MODULE, .wants = WANT_TIMERS };
	struct capture *capture;
	struct reading reading = { .sink.timer = take_timer };
	int err;

	if (!input_choose_origin(options, &request))
		return EXIT_USAGE;
	if (as_table && (options->given & OPTION_JSON)) {
		message("--json and --table exclude each other; choose one");
		return EXIT_USAGE;
	}
	if (request.origin == FROM_MODULE && !module_is_loaded()) {
		message("the module is not loaded, so no module has timers; for a program's, give -p PID or a file");
		return EXIT_FAILURE;
	}

	capture = capture_new();
	reading.summary = summary_new(capture);
	err = session_read_once(capture, &request, &reading.sink);
	if (!err)
		err = print_timers(options, reading.summary);
	summary_free(reading.summary);
	capture_free(capture);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option timers_options[] = {
	FLAG_OPTION("table", "one line for each timer, with percentiles", &as_table),
	{ NULL },
};

static const struct command timers_command = {
	.name = "timers",
	.group = COMMAND_MEASURE,
	.summary = "print the timers of instrumented modules or programs",
	.operands = FILE_OR_PID_OPERANDS,
	.help = "Prints all that each timer has measured so far: those of a running process, of a\n"
		"ring file or a capture, or with neither, those of modules, unloaded ones too.\n"
		"\n"
		"Examples:\n"
		"  kontend timers --table\n"
		"  kontend timers -p 4182 --json\n",
	.shared = OPTION_PID | OPTION_JSON | OPTION_OUTPUT,
	.options = timers_options,
	.run = run_timers,
};
REGISTER_COMMAND(timers_command);
