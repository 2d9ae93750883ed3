// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/loading.h"

#include <errno.h>
#include <fcntl.h>
#include <kontend/kontend.h>
#include <libkmod.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/module/module_file.h"
#include "source/module/policy.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/small_file.h"

#define AUTOLOADED_PATH MODULE_SYSFS "/parameters/autoloaded"
/* Any file would do that goes with the module, and that only root can open. */
#define LOCK_PATH MODULE_SYSFS "/uevent"
#define SIGNING_ADVICE \
	"sign it with a key that this machine trusts with mokutil, as 'kontend doctor' explains"

bool kernel_locked_down(const char *level)
{
	char chosen[32];

	snprintf(chosen, sizeof(chosen), "[%s]", level);
	return small_file_has("/sys/kernel/security/lockdown", chosen);
}

bool module_is_loaded(void)
{
	return !access(MODULE_SYSFS, F_OK);
}

bool module_is_autoloaded(void)
{
	return small_file_has(AUTOLOADED_PATH, "Y") || small_file_has(AUTOLOADED_PATH, "1");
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

static void explain_missing(const char *release)
{
	char *built = module_file_built_release();

	if (built)
		message("the module was built for Linux %s, but this is %s; install linux-headers-%s and run 'make' again",
			built, release, release);
	else
		message("found no module for Linux %s; install linux-headers-%s, then kontend-dkms, or run 'make install' in kontend's source",
			release, release);
	free(built);
}

static void explain_refusal(const struct module_file *file, int err, bool has_parameters)
{
	const char *path = file->path, *release = file->kernel.release;
	bool locked = kernel_locked_down("integrity") || kernel_locked_down("confidentiality");
	char *other = module_file_other_release(file);

	if (err == -EPERM && small_file_has("/proc/sys/kernel/modules_disabled", "1"))
		message("this kernel loads no more modules (kernel.modules_disabled); load kontend at boot instead");
	else if (err == -EPERM && policy_bans())
		message(POLICY_BAN_TEXT "; " POLICY_BAN_ADVICE);
	else if (err == -EPERM && locked && !geteuid())
		message("the kernel is locked down, and refuses %s; " SIGNING_ADVICE, path);
	else if (err == -EPERM || err == -EACCES)
		message("loading the module needs CAP_SYS_MODULE; run this as root, for example with sudo");
	else if (err == -EKEYREJECTED || err == -ENOKEY || err == -EBADMSG)
		message("the kernel rejects the signature of %s, or its lack of one; " SIGNING_ADVICE,
			path);
	else if (other)
		message("%s was built for Linux %s, but this is %s; install linux-headers-%s and build it again",
			path, other, release, release);
	else if (has_parameters && err != -ENOEXEC)
		message("the module refuses these parameters: %s; see 'kontend load --help' and dmesg",
			strerror(-err));
	else
		message("the kernel refuses %s: %s; see dmesg, and build it again with this kernel's headers",
			path, strerror(-err));
	free(other);
}

/* The command's exit status tells nothing, as /bin/true is a usual way to forbid a module. */
static int run_install_line(const struct module_file *file, const char *parameters)
{
	kmod_module_probe_insert_module(file->module, 0, parameters, NULL, NULL, NULL);
	if (module_is_loaded())
		return 0;
	message("an 'install' line in modprobe.d runs '%s' in place of loading the module, and that did not load it; %s",
		policy_install_command(file),
		geteuid() ? "run this as root, for example with sudo" : POLICY_INSTALL_ADVICE);
	return -ECANCELED;
}

static int insert_file(const struct module_file *file, const char *parameters)
{
	/* Only the installed module takes options from modprobe.d. */
	if (!file->installed)
		return kmod_module_insert_module(file->module, 0, parameters);
	return kmod_module_probe_insert_module(file->module, KMOD_PROBE_FAIL_ON_LOADED, parameters,
					       NULL, NULL, NULL);
}

static int insert(const struct module_file *file, char *const *parameters, size_t nr_parameters,
		  bool autoloaded)
{
	char *text = xasprintf("autoloaded=%d", autoloaded);
	int err;

	for (size_t i = 0; i < nr_parameters; i++)
		xappendf(&text, " %s", parameters[i]);
	if (policy_install_command(file)) {
		err = run_install_line(file, text);
	} else {
		err = insert_file(file, text);
		if (err && err != -EEXIST)
			explain_refusal(file, err, nr_parameters);
	}
	free(text);
	return err;
}

static int find_and_insert(char *const *parameters, size_t nr_parameters, bool autoloaded)
{
	struct module_file file;
	int err = module_file_open(&file);

	if (err && !file.path) {
		explain_missing(file.kernel.release);
	} else if (err) {
		message("cannot read %s as a module: %s; build and install it again", file.path,
			strerror(-err));
	} else if (autoloaded && policy_blacklists(&file)) {
		message(POLICY_BLACKLIST_TEXT "; " POLICY_BLACKLIST_ADVICE);
		err = -ECANCELED;
	}

	/* The kernel would load the module all the same, and ignore the parameter. */
	for (size_t i = 0; i < nr_parameters && !err; i++) {
		if (module_file_has_parameter(&file, parameters[i]))
			continue;
		message("'%s' is not a parameter of the module; 'kontend load --help' lists them",
			parameters[i]);
		err = -EINVAL;
	}
	if (!err)
		err = insert(&file, parameters, nr_parameters, autoloaded);
	module_file_close(&file);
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
	struct kmod_ctx *context = module_quiet_context();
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

static void explain_obstacle(const struct kontend_unload *unload, enum unload_mode mode)
{
	char *why;

	if (unload->obstacle == KONTEND_OBSTACLE_ISOLATED_CPU)
		why = xasprintf("disturb the isolated CPU %u", unload->cpu);
	else if (unload->obstacle == KONTEND_OBSTACLE_BUSY_THREAD)
		why = xasprintf("wait for the busy thread %.*s (%u) on CPU %u",
				(int)sizeof(unload->comm), unload->comm, unload->tid, unload->cpu);
	else
		why = xasprintf("wait for CPU %u, which runs no ordinary work", unload->cpu);

	if (mode == UNLOAD_AUTOMATIC)
		message("the module stays loaded, with nothing hooked, since unloading it would %s; 'kontend unload' removes it",
			why);
	else
		message("unloading the module would %s; try again later, or add --force to wait for as long as that takes",
			why);
	free(why);
}

/* A module that cannot be asked, such as one of another version, must still be removable. */
static int prepare_unload(enum unload_mode mode)
{
	struct kontend_unload unload = {
		.size = sizeof(unload),
		.flags = mode == UNLOAD_ASKED ? KONTEND_UNLOAD_DISTURB : 0,
	};
	struct kontend *device;
	int err;

	if (mode == UNLOAD_FORCED || kontend_open(&device))
		return 0;
	err = ioctl(kontend_fd(device), KONTEND_IOC_PREPARE_UNLOAD, &unload) ? -errno : 0;
	kontend_close(device);
	if (err || !unload.obstacle)
		return err == -ENOTTY ? 0 : err;
	if (unload.obstacle == KONTEND_OBSTACLE_IN_USE)
		return -EAGAIN;
	explain_obstacle(&unload, mode);
	return -ECANCELED;
}

int module_unload(enum unload_mode mode, bool (*may_go)(void))
{
	int lock = lock_module(), err = may_go() ? prepare_unload(mode) : -ECANCELED;

	if (!err)
		err = remove_module();
	unlock_module(lock);
	return err;
}
