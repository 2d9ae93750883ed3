// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "cli/command.h"
#include "source/module/control.h"

static int run_disable(struct options *options)
{
	return resident_disable() ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command disable_command = {
	.name = "disable",
	.group = COMMAND_MONITOR,
	.summary = "undo one 'kontend enable'",
	.help = "The resident recorder stops when every enable has been undone. Its statistics\n"
		"stay until 'kontend flush', and the module until 'kontend unload'.\n",
	.run = run_disable,
};
REGISTER_COMMAND(disable_command);
