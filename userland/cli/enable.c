// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options_request.h"
#include "cli/signals.h"
#include "source/module/control.h"

static int run_enable(struct options *options)
{
	/* The rings always keep instrumented modules' latest annotations. */
	struct request request = { .wants = WANT_STATS | WANT_ANNOTATIONS, .overwrite = true };

	if (options->given & OPTION_RING_SIZE)
		request.wants |= WANT_WAITS;
	if (options->given & OPTION_BY)
		request.merges = options_merges(options);
	if (options_to_request(options, &request))
		return EXIT_USAGE;

	signals_catch();
	return resident_enable(&request) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command enable_command = {
	.name = "enable",
	.group = COMMAND_MONITOR,
	.summary = "start the resident recorder, which needs no process",
	.help = "Loads the module if need be, and keeps it loaded. 'kontend flush' prints what has\n"
		"been recorded. Enables nest if their options are the same: recording stops with\n"
		"the last 'kontend disable'. With --by, rows are told apart only as far as those\n"
		"keys need, so the tables last longer between flushes. 'kontend dump' prints the\n"
		"latest events of instrumented modules and, with --ring-size, the latest waits.\n",
	.shared = OPTION_BY | OPTIONS_KERNEL_FILTERS | OPTION_DEPTH | OPTION_TABLE_SIZE |
		  OPTION_RING_SIZE,
	.refused_keys = KEY_NEEDS_EVENTS,
	.run = run_enable,
};
REGISTER_COMMAND(enable_command);
