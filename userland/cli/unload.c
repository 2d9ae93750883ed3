// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "source/module/control.h"
#include "source/module/device.h"
#include "source/module/loading.h"
#include "util/message.h"

static bool force;

static bool may_go(void)
{
	return force || !resident_is_in_use();
}

static int run_unload(struct options *options)
{
	int err;

	if (!module_is_loaded())
		return EXIT_SUCCESS;
	err = module_unload(force ? UNLOAD_FORCED : UNLOAD_ASKED, may_go);
	if (err == -ECANCELED)
		return EXIT_FAILURE;
	if (!err || err == -ENOENT)
		return EXIT_SUCCESS;
	if (err == -EPERM)
		message("unloading the module needs CAP_SYS_MODULE; run this as root, for example with sudo");
	else if (err == -EAGAIN)
		message("the module is in use; end the programs that 'fuser -v " KONTEND_DEVICE
			"' lists, and remove the modules that lsmod shows using it");
	else
		device_explain(err, "unload the module");
	return EXIT_FAILURE;
}

static const struct command_option unload_options[] = {
	FLAG_OPTION("force", "give up the resident recorder, and wait for whatever is busy",
		    &force),
	{ NULL },
};

static const struct command unload_command = {
	.name = "unload",
	.group = COMMAND_MODULE,
	.summary = "unload the module",
	.help = "Refuses while the module is in use, and while the resident recorder is enabled\n"
		"or holds statistics that have not been flushed. Also refuses while a busy kernel\n"
		"thread or real-time thread would hold it up.\n",
	.options = unload_options,
	.run = run_unload,
};
REGISTER_COMMAND(unload_command);
