/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loading and unloading kontend.ko. A module that a command loaded for its own use
 * has the parameter "autoloaded" set, which tells the last user to unload it.
 */
#ifndef SOURCE_MODULE_LOADING_H
#define SOURCE_MODULE_LOADING_H

#include <stdbool.h>
#include <stddef.h>

#define MODULE_SYSFS "/sys/module/kontend"

/* Also while it is coming or going. */
bool module_is_loaded(void);
bool module_is_autoloaded(void);

/*
 * Load the module beside the executable, or else the installed one. @parameters read
 * "NAME=VALUE". Returns 0, -EEXIST if it is loaded, or another errno after a message.
 * An "install" line in modprobe.d runs instead, as it would for modprobe.
 */
int module_load(char *const *parameters, size_t nr_parameters);
/* The same for a command's own use, which modprobe's blacklist forbids. */
int module_autoload(void);
/*
 * Keep it until "kontend unload". Unless the caller has the device open, it may have gone
 * already. Returns 0, or a negative errno after a message.
 */
int module_keep(void);

enum unload_mode {
	UNLOAD_AUTOMATIC, /* only if that harms nothing */
	UNLOAD_ASKED, /* it may disturb isolated CPUs, but not wait for anything */
	UNLOAD_FORCED,
};

/*
 * Unload it if @may_go says so and @mode allows it, with no module_keep() in between. Else this
 * returns -ECANCELED, and explains if @mode was the cause. -EAGAIN if the module is in use,
 * -ENOENT if it is not loaded.
 */
int module_unload(enum unload_mode mode, bool (*may_go)(void));

/* Is the kernel locked down at @level, "integrity" or "confidentiality"? */
bool kernel_locked_down(const char *level);

#endif
