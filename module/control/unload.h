/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the module can be unloaded just now without harm to the machine. */
#ifndef KONTEND_CONTROL_UNLOAD_H
#define KONTEND_CONTROL_UNLOAD_H

#include <linux/kontend.h>

struct pid_namespace;

int kontend_unload_prepare(struct kontend_unload *unload, struct pid_namespace *pid_ns);

#endif
