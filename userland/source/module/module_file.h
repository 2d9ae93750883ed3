/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kontend.ko that would be loaded: the one beside the executable, or else the installed one. */
#ifndef SOURCE_MODULE_MODULE_FILE_H
#define SOURCE_MODULE_MODULE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/utsname.h>

#define MODULE_NAME "kontend"

struct module_file {
	struct utsname kernel; /* the one that it is to go into */
	struct kmod_ctx *context;
	struct kmod_module *module;
	struct kmod_list *info;
	const char *path;
	bool installed;
};

/*
 * Returns 0, -ENOENT if there is none, or another errno if @file->path is no module.
 * Prints nothing. Close @file in any case.
 */
int module_file_open(struct module_file *file);
void module_file_close(struct module_file *file);

/* The first value of modinfo's @key, or NULL. */
const char *module_file_info(const struct module_file *file, const char *key);
/* Does it take @parameter, which reads "NAME=VALUE"? */
bool module_file_has_parameter(const struct module_file *file, const char *parameter);
/* The release that it was built for, to free; or NULL if that is the running one. */
char *module_file_other_release(const struct module_file *file);
/* Where there is none: a release that "make" has built one for, to free; or NULL. */
char *module_file_built_release(void);

/* A libkmod context without its own messages, which name no next step. */
struct kmod_ctx *module_quiet_context(void);

#endif
