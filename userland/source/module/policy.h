/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the administrator has decided about loading the module. Nothing here prints. */
#ifndef SOURCE_MODULE_POLICY_H
#define SOURCE_MODULE_POLICY_H

#include "source/module/module_file.h"

#define POLICY_BLACKLIST_TEXT \
	"the module is blacklisted, in modprobe.d or by modprobe.blacklist= on the kernel's command line, so it is not loaded automatically"
#define POLICY_BLACKLIST_ADVICE \
	"if it may run on this machine, run 'sudo kontend load' first, or remove that entry"
#define POLICY_BAN_TEXT "module_blacklist= on the kernel's command line forbids the module"
#define POLICY_BAN_ADVICE "if it may run on this machine, remove it there and reboot"
#define POLICY_INSTALL_ADVICE \
	"if the module may run on this machine, change that line, which 'grep -r kontend /etc/modprobe.d' finds"

/* Does modprobe's blacklist name it? Like modprobe, 'kontend load' goes ahead regardless. */
bool policy_blacklists(const struct module_file *file);
/* Does the kernel's own blacklist name it? Then nothing can load it. */
bool policy_bans(void);
/* The command that an "install" line runs in place of loading it, or NULL. */
const char *policy_install_command(const struct module_file *file);

#endif
