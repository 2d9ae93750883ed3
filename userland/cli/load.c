// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <kontend/kontend.h>
#include <stdlib.h>

#include "cli/command.h"
#include "source/module/loading.h"
#include "util/message.h"

/* A module that could not be unloaded counts nothing until its device is next used. */
static void wake_totals(void)
{
	struct kontend *device;

	if (!kontend_open(&device))
		kontend_close(device);
}

static int run_load(struct options *options)
{
	int err;

	/* The module's parameters and their values are all in lower case. */
	for (size_t i = 0; i < options->nr_operands; i++) {
		for (char *next = options->operands[i]; *next; next++)
			*next = tolower((unsigned char)*next);
	}
	/* Another command's module may go before it can be kept. */
	do {
		err = module_is_loaded() ? -EEXIST :
					   module_load(options->operands, options->nr_operands);
		if (err != -EEXIST)
			break;
		if (options->nr_operands)
			message("the module is already loaded; to change its parameters, run 'kontend unload' first");
		else
			err = module_keep();
	} while (!err && !module_is_loaded());
	if (!err)
		wake_totals();
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command load_command = {
	.name = "load",
	.group = COMMAND_MODULE,
	.summary = "load the module, and keep it loaded",
	.operands = "[PARAMETER=VALUE...]",
	.help = "Other subcommands load the module for as long as they need it. This keeps it,\n"
		"and its totals counting, until 'kontend unload'. Unlike them, it also loads a\n"
		"module that modprobe.d blacklists.\n"
		"\n"
		"Parameters:\n"
		"  hook=HOW                auto, ftrace, kretprobe or tracepoint, for spinlocks\n"
		"  totals=0                keep no totals, and hook nothing while idle\n"
		"  clock=monotonic         do not time waits with the cycle counter\n"
		"  max_waiters=N           sleeping waits that can be timed at once\n"
		"  check_stacks=1          compare cached stacks with the kernel unwinder's\n"
		"  resident=1              enable the resident recorder, with these options:\n"
		"  resident_depth=N, resident_min_wait_ns=N, resident_table_kb=N,\n"
		"  resident_ring_kb=N\n"
		"  level=LEVEL             what instrumented modules record: debug, info,\n"
		"                          important or off\n"
		"  names_kb=N              room for their names\n"
		"  dump_on_oops=1          print the last dump_events=N of them at an oops\n",
	.run = run_load,
};
REGISTER_COMMAND(load_command);
