// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "source/module/device.h"
#include "util/message.h"

static int run_disable(struct options *options)
{
	struct kontend *device = device_open(DEVICE_LOADED);
	int err;

	if (!device)
		return EXIT_FAILURE;
	err = kontend_resident_disable(device);
	if (err == -EALREADY)
		message("the resident recorder is not enabled; each 'kontend disable' undoes one 'kontend enable'");
	else
		device_explain(err, "disable the resident recorder");
	device_close(device);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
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
