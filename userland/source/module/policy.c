// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/policy.h"

#include <libkmod.h>
#include <string.h>

#include "os/read_text.h"

#define BAN_PARAMETER "module_blacklist="

bool policy_blacklists(const struct module_file *file)
{
	struct kmod_config_iter *entry = kmod_config_get_blacklists(file->context);
	bool found = false;

	while (!found && kmod_config_iter_next(entry))
		found = !strcmp(kmod_config_iter_get_key(entry), MODULE_NAME);
	kmod_config_iter_free_iter(entry);
	return found;
}

bool policy_bans(void)
{
	char line[4096], *rest = line, *names = NULL;

	kontend_read_text("/proc/cmdline", line, sizeof(line));
	/* The kernel keeps the last value. */
	while (rest) {
		char *word = strsep(&rest, "\n ");

		if (!strncmp(word, BAN_PARAMETER, strlen(BAN_PARAMETER)))
			names = word + strlen(BAN_PARAMETER);
	}
	while (names)
		if (!strcmp(strsep(&names, ","), MODULE_NAME))
			return true;
	return false;
}

const char *policy_install_command(const struct module_file *file)
{
	return kmod_module_get_install_commands(file->module);
}
