// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "source/module/device.h"
#include "source/module/loading.h"
#include "util/message.h"

static bool force;

/* A module that cannot be asked, such as one of another version, must still be removable. */
static bool would_lose_statistics(void)
{
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *device;

	if (kontend_open(&device))
		return false;
	kontend_get_info(device, &info);
	kontend_close(device);
	if (info.resident_enables)
		message("the resident recorder is enabled; run 'kontend disable' and 'kontend flush' first, or add --force");
	else if (info.resident_unflushed)
		message("the resident recorder holds statistics; run 'kontend flush' first, or add --force to lose them");
	return info.resident_enables || info.resident_unflushed;
}

static bool may_go(void)
{
	return force || !would_lose_statistics();
}

static int run_unload(struct options *options)
{
	int err;

	if (!module_is_loaded())
		return EXIT_SUCCESS;
	err = module_unload(may_go);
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
	FLAG_OPTION("force", "give up the resident recorder and its statistics", &force),
	{ NULL },
};

static const struct command unload_command = {
	.name = "unload",
	.group = COMMAND_MODULE,
	.summary = "unload the module",
	.help = "Refuses while the module is in use, and while the resident recorder is enabled\n"
		"or holds statistics that have not been flushed.\n",
	.options = unload_options,
	.run = run_unload,
};
REGISTER_COMMAND(unload_command);
