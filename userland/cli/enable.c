// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options_config.h"
#include "cli/signals.h"
#include "source/module/device.h"
#include "source/module/loading.h"
#include "util/message.h"

static int run_enable(struct options *options)
{
	/* The rings always keep instrumented modules' latest events. */
	uint32_t flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_OVERWRITE |
			 KONTEND_CONFIG_ANNOTATIONS;
	struct kontend_config config;
	struct kontend *device;
	int err;

	if (!(options->given & OPTION_RING_SIZE))
		flags |= KONTEND_CONFIG_NO_WAITS;
	if (options->given & OPTION_BY)
		flags |= options_merge_flags(options);
	if (options_to_config(options, flags, &config, NULL))
		return EXIT_USAGE;
	signals_catch();
	device = device_open(DEVICE_LOAD);
	if (!device)
		return EXIT_FAILURE;

	err = kontend_resident_enable(device, &config);
	if (err == -EBUSY)
		message("the resident recorder is enabled with other options; repeat those ('kontend status' shows them), or run 'kontend disable' and 'kontend flush' first");
	else if (err == -ENOTEMPTY)
		message("the resident recorder holds statistics taken with other options; run 'kontend flush' first");
	else if (err == -EXDEV)
		message("the resident recorder takes -p and --tid only from the initial pid namespace; run this there, or use --cgroup");
	else if (err)
		device_explain_config(err);
	else
		module_keep();
	device_close(device);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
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
	.refused_key = KEY_INTERVAL,
	.refusal = INTERVAL_NEEDS_EVENTS,
	.run = run_enable,
};
REGISTER_COMMAND(enable_command);
