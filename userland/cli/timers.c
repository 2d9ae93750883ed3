// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/file_or_pid.h"
#include "formats/timers.h"
#include "source/live.h"
#include "source/module/loading.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"

/* It takes nothing but timers, so that no source reads events for it. */
struct reading {
	struct capture_sink sink;
	struct summary *summary;
};

static bool as_table;

static int take_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	return sink_timer(&container_of(sink, struct reading, sink)->summary->sink, timer);
}

static int read_modules(struct capture *capture, struct capture_sink *sink)
{
	struct live *live;
	int err;

	if (!module_is_loaded()) {
		message("the module is not loaded, so no module has timers; for a program's, give -p PID or a file");
		return -ENOENT;
	}
	live = live_open_loaded(capture);
	err = live ? live_read_timers(live, sink) : -ENODEV;
	live_close(live);
	return err;
}

static int print_timers(const struct options *options, const struct summary *summary)
{
	struct output output;
	int err = output_open(&output, options->output, 0666, options->output_flags);

	if (err)
		return err;
	if (options->given & OPTION_JSON)
		timers_write_json(output.file, summary);
	else if (!summary->activity.timers.count)
		message("there are no timers; code declares them with KONTEND_TIMER()");
	else if (as_table)
		timers_write_table(output.file, summary);
	else
		timers_write_text(output.file, summary);
	return output_close(&output);
}

static int run_timers(struct options *options)
{
	struct capture *capture;
	struct reading reading = { .sink.timer = take_timer };
	int err;

	if (!file_or_pid_check(options))
		return EXIT_USAGE;
	if (as_table && (options->given & OPTION_JSON)) {
		message("--json and --table exclude each other; choose one");
		return EXIT_USAGE;
	}
	capture = capture_new();
	reading.summary = summary_new(capture);
	err = file_or_pid_given(options) ? file_or_pid_read(options, capture, &reading.sink) :
					   read_modules(capture, &reading.sink);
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
