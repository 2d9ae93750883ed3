// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/module.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <libkmod.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"

#define MODULE_NAME "kontend"
#define MODULE_SYSFS "/sys/module/" MODULE_NAME
#define AUTOLOADED_PATH MODULE_SYSFS "/parameters/autoloaded"
/* Any file would do that goes with the module, and that only root can open. */
#define LOCK_PATH MODULE_SYSFS "/uevent"
#define SIGNING_ADVICE "sign it with a key that this machine trusts (see mokutil and sign-file)"

/* The module's file, and the kernel that it is to go into. */
struct loader {
	struct utsname kernel;
	struct kmod_ctx *context;
	struct kmod_module *module;
	struct kmod_list *info;
	bool installed;
};

static bool first_line_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char line[128];
	bool found;

	if (!file)
		return false;
	found = fgets(line, sizeof(line), file) && strstr(line, text);
	fclose(file);
	return found;
}

bool kernel_locked_down(const char *level)
{
	char chosen[32];

	snprintf(chosen, sizeof(chosen), "[%s]", level);
	return first_line_has("/sys/kernel/security/lockdown", chosen);
}

bool module_is_loaded(void)
{
	return !access(MODULE_SYSFS, F_OK);
}

bool module_is_autoloaded(void)
{
	return first_line_has(AUTOLOADED_PATH, "Y") || first_line_has(AUTOLOADED_PATH, "1");
}

/* Returns a descriptor to close, or -1 if the module is gone or the caller is not root. */
static int lock_module(void)
{
	for (;;) {
		int fd = open(LOCK_PATH, O_WRONLY | O_CLOEXEC);
		struct stat locked, now;

		if (fd < 0)
			return -1;
		/* The last holder may have unloaded it, and somebody else loaded it again. */
		if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) || fstat(fd, &locked) ||
		    (!stat(LOCK_PATH, &now) && now.st_ino == locked.st_ino))
			return fd;
		close(fd);
	}
}

static void unlock_module(int lock)
{
	if (lock >= 0)
		close(lock);
}

static int clear_autoloaded(void)
{
	int fd, err = 0;

	if (!module_is_autoloaded())
		return 0;
	fd = open(AUTOLOADED_PATH, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, "0", 1) < 0) {
		err = -errno;
		message("cannot write %s: %s; run this as root to keep the module loaded",
			AUTOLOADED_PATH, strerror(-err));
	}
	if (fd >= 0)
		close(fd);
	return err;
}

/* The caller's open device defeats an unload that has been decided on; later ones know better. */
int module_keep(void)
{
	int lock = lock_module(), err = clear_autoloaded();

	unlock_module(lock);
	return err;
}

/* libkmod's own messages name no next step. */
static struct kmod_ctx *quiet_context(void)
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

static void explain_missing(const char *release)
{
	char *pattern = built_path("*");
	glob_t others = { 0 };

	if (!glob(pattern, 0, NULL, &others))
		message("the module was built for Linux %s, but this is %s; install linux-headers-%s and run 'make' again",
			basename(dirname(others.gl_pathv[0])), release, release);
	else
		message("found no module for Linux %s; install linux-headers-%s, then run 'make install' in kontend's source",
			release, release);
	globfree(&others);
	free(pattern);
}

static int find_module(struct loader *loader)
{
	char *path = built_path(loader->kernel.release);
	int err;

	loader->installed = access(path, F_OK) != 0;
	if (loader->installed)
		err = kmod_module_new_from_name(loader->context, MODULE_NAME, &loader->module);
	else
		err = kmod_module_new_from_path(loader->context, path, &loader->module);
	free(path);
	if (err || !kmod_module_get_path(loader->module)) {
		explain_missing(loader->kernel.release);
		return -ENOENT;
	}
	err = kmod_module_get_info(loader->module, &loader->info);
	if (err < 0) {
		message("cannot read %s as a module: %s; build and install it again",
			kmod_module_get_path(loader->module), strerror(-err));
		return err;
	}
	return 0;
}

/* The module's first @key whose value starts with the @length bytes of @prefix and then @next. */
static const char *find_info(const struct loader *loader, const char *key, const char *prefix,
			     size_t length, char next)
{
	struct kmod_list *entry;

	kmod_list_foreach(entry, loader->info) {
		const char *value = kmod_module_info_get_value(entry);

		if (!strcmp(kmod_module_info_get_key(entry), key) &&
		    !strncmp(value, prefix, length) && (!next || value[length] == next))
			return value;
	}
	return NULL;
}

/* The kernel would load the module all the same, and ignore the parameter. */
static bool check_parameter(const struct loader *loader, const char *parameter)
{
	if (!strpbrk(parameter, " \t\n\"") &&
	    find_info(loader, "parmtype", parameter, strcspn(parameter, "="), ':'))
		return true;
	message("'%s' is not a parameter of the module; 'kontend load --help' lists them",
		parameter);
	return false;
}

static void explain_refusal(const struct loader *loader, int err, bool has_parameters)
{
	const char *path = kmod_module_get_path(loader->module), *release = loader->kernel.release;
	const char *built_for = find_info(loader, "vermagic", "", 0, 0) ?: "unknown";
	bool locked = kernel_locked_down("integrity") || kernel_locked_down("confidentiality");

	if (err == -EPERM && first_line_has("/proc/sys/kernel/modules_disabled", "1"))
		message("this kernel loads no more modules (kernel.modules_disabled); load kontend at boot instead");
	else if (err == -EPERM && locked && !geteuid())
		message("the kernel is locked down, and refuses %s; " SIGNING_ADVICE, path);
	else if (err == -EPERM || err == -EACCES)
		message("loading the module needs CAP_SYS_MODULE; run this as root, for example with sudo");
	else if (err == -EKEYREJECTED || err == -ENOKEY || err == -EBADMSG)
		message("the kernel rejects the signature of %s, or its lack of one; " SIGNING_ADVICE,
			path);
	else if (!find_info(loader, "vermagic", release, strlen(release), ' '))
		message("%s was built for Linux %.*s, but this is %s; install linux-headers-%s and build it again",
			path, (int)strcspn(built_for, " "), built_for, release, release);
	else if (has_parameters && err != -ENOEXEC)
		message("the module refuses these parameters: %s; see 'kontend load --help' and dmesg",
			strerror(-err));
	else
		message("the kernel refuses %s: %s; see dmesg, and build it again with this kernel's headers",
			path, strerror(-err));
}

static int insert(struct loader *loader, char *const *parameters, size_t nr_parameters,
		  bool autoloaded)
{
	char *text = xasprintf("autoloaded=%d", autoloaded);
	int err;

	for (size_t i = 0; i < nr_parameters; i++) {
		char *longer = xasprintf("%s %s", text, parameters[i]);

		free(text);
		text = longer;
	}
	/* Only the installed module takes options from modprobe.d. */
	if (loader->installed)
		err = kmod_module_probe_insert_module(loader->module, KMOD_PROBE_FAIL_ON_LOADED,
						      text, NULL, NULL, NULL);
	else
		err = kmod_module_insert_module(loader->module, 0, text);
	free(text);
	/* A positive result is the exit status of an "install" line there. */
	if (err > 0)
		err = -ECANCELED;
	if (err && err != -EEXIST)
		explain_refusal(loader, err, nr_parameters);
	return err;
}

static int find_and_insert(char *const *parameters, size_t nr_parameters, bool autoloaded)
{
	struct loader loader = { .context = quiet_context() };
	int err;

	if (!loader.context) {
		message("cannot start libkmod; load kontend.ko with insmod instead");
		return -ENOMEM;
	}
	uname(&loader.kernel);
	err = find_module(&loader);
	for (size_t i = 0; i < nr_parameters && !err; i++)
		if (!check_parameter(&loader, parameters[i]))
			err = -EINVAL;
	if (!err)
		err = insert(&loader, parameters, nr_parameters, autoloaded);
	kmod_module_info_free_list(loader.info);
	kmod_module_unref(loader.module);
	kmod_unref(loader.context);
	return err;
}

int module_load(char *const *parameters, size_t nr_parameters)
{
	return find_and_insert(parameters, nr_parameters, false);
}

int module_autoload(void)
{
	return find_and_insert(NULL, 0, true);
}

static int remove_module(void)
{
	struct kmod_ctx *context = quiet_context();
	struct kmod_module *module = NULL;
	int err;

	if (!context)
		return -ENOMEM;
	err = kmod_module_new_from_name(context, MODULE_NAME, &module);
	if (!err)
		err = kmod_module_remove_module(module, KMOD_REMOVE_NOWAIT);
	kmod_module_unref(module);
	kmod_unref(context);
	return err;
}

int module_unload(bool (*may_go)(void))
{
	int lock = lock_module(), err = may_go() ? remove_module() : -ECANCELED;

	unlock_module(lock);
	return err;
}
