// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/module_file.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"

struct kmod_ctx *module_quiet_context(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);

	if (context)
		kmod_set_log_priority(context, 0);
	return context;
}

/* Where "make" leaves the module for @release, which may be a pattern. */
static char *built_path(const char *release)
{
	char *executable = realpath("/proc/self/exe", NULL);
	char *path = xasprintf("%s/module/%s/" MODULE_NAME ".ko",
			       executable ? dirname(executable) : "/nonexistent", release);

	free(executable);
	return path;
}

char *module_file_built_release(void)
{
	char *pattern = built_path("*"), *release = NULL;
	glob_t others = { 0 };

	if (!glob(pattern, 0, NULL, &others))
		release = xasprintf("%s", basename(dirname(others.gl_pathv[0])));
	globfree(&others);
	free(pattern);
	return release;
}

int module_file_open(struct module_file *file)
{
	char *path;
	int err;

	*file = (struct module_file){ .context = module_quiet_context() };
	uname(&file->kernel);
	if (!file->context)
		return -ENOENT;

	path = built_path(file->kernel.release);
	file->installed = access(path, F_OK) != 0;
	if (file->installed)
		err = kmod_module_new_from_name(file->context, MODULE_NAME, &file->module);
	else
		err = kmod_module_new_from_path(file->context, path, &file->module);
	free(path);
	file->path = err ? NULL : kmod_module_get_path(file->module);
	if (!file->path)
		return -ENOENT;
	err = kmod_module_get_info(file->module, &file->info);
	return err < 0 ? err : 0;
}

void module_file_close(struct module_file *file)
{
	kmod_module_info_free_list(file->info);
	kmod_module_unref(file->module);
	kmod_unref(file->context);
}

/* The first @key whose value starts with the @length bytes of @prefix, and then @next if not 0. */
static const char *find_info(const struct module_file *file, const char *key, const char *prefix,
			     size_t length, char next)
{
	struct kmod_list *entry;

	kmod_list_foreach(entry, file->info) {
		const char *value = kmod_module_info_get_value(entry);

		if (!strcmp(kmod_module_info_get_key(entry), key) &&
		    !strncmp(value, prefix, length) && (!next || value[length] == next))
			return value;
	}
	return NULL;
}

const char *module_file_info(const struct module_file *file, const char *key)
{
	return find_info(file, key, "", 0, 0);
}

bool module_file_has_parameter(const struct module_file *file, const char *parameter)
{
	return !strpbrk(parameter, " \t\n\"") &&
	       find_info(file, "parmtype", parameter, strcspn(parameter, "="), ':');
}

char *module_file_other_release(const struct module_file *file)
{
	const char *magic = module_file_info(file, "vermagic") ?: "unknown";

	if (find_info(file, "vermagic", file->kernel.release, strlen(file->kernel.release), ' '))
		return NULL;
	return xasprintf("%.*s", (int)strcspn(magic, " "), magic);
}
