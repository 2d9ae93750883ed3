// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/device.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "capture/labels.h"
#include "source/module/loading.h"
#include "util/message.h"

/* Another command may be loading or unloading the module just now. */
#define OPEN_ATTEMPTS 100
#define RETRY_US 30000

static bool is_absent(int err)
{
	return err == -ENOENT || err == -ENODEV || err == -ENXIO;
}

static void explain_open(int err)
{
	if (err == -EPERM && kernel_locked_down("confidentiality"))
		message("the kernel is locked down for confidentiality, which forbids profiling it; boot with lockdown=integrity");
	else if (err == -EPERM || err == -EACCES)
		message("opening " KONTEND_DEVICE
			" needs CAP_PERFMON and CAP_SYSLOG, or CAP_SYS_ADMIN; run this as root, for example with sudo");
	else if (err == -EPROTO)
		message("the loaded module has another ABI version than this command, which has %d; run 'kontend unload', and install both from one release",
			KONTEND_ABI_VERSION);
	else if (is_absent(err))
		message("the module is loaded, but there is no " KONTEND_DEVICE
			"; in a container, pass the device in from the host");
	else
		device_explain(err, "open " KONTEND_DEVICE);
}

struct kontend *device_open(enum device_mode mode)
{
	struct kontend *device;
	bool loaded_here = false;
	int err;

	signal(SIGPIPE, SIG_IGN);
	for (int attempt = 1;; attempt++) {
		err = kontend_open(&device);
		if (!err)
			return device;
		if (!is_absent(err) || attempt == OPEN_ATTEMPTS)
			break;
		if (module_is_loaded()) {
			usleep(RETRY_US);
			continue;
		}
		if (mode == DEVICE_LOADED) {
			message("the module is not loaded, so nothing has been recorded; run 'kontend enable' first, or 'kontend load' for the totals alone");
			return NULL;
		}
		err = module_autoload();
		if (err && err != -EEXIST)
			return NULL;
		loaded_here = !err;
	}
	explain_open(err);
	if (loaded_here)
		module_unload(UNLOAD_AUTOMATIC, module_is_autoloaded);
	return NULL;
}

struct kontend *device_put_off_unload(void)
{
	struct kontend *device;

	return module_is_autoloaded() && !kontend_open(&device) ? device : NULL;
}

bool device_unloads_on_close(void)
{
	return module_is_autoloaded();
}

void device_close(struct kontend *device)
{
	struct kontend_info info = { .size = sizeof(info) };
	bool needed;

	if (!device)
		return;
	needed = kontend_get_info(device, &info) || info.resident_enables ||
		 info.resident_unflushed;
	kontend_close(device);
	/* This fails while others have the device open; the last of them succeeds. */
	if (!needed)
		module_unload(UNLOAD_AUTOMATIC, module_is_autoloaded);
}

bool device_has_sleeps(struct kontend *device, bool explain)
{
	struct kontend_info info = { .size = sizeof(info) };

	if (!kontend_get_info(device, &info) && (info.features & KONTEND_FEATURE_SLEEPS))
		return true;
	if (explain)
		message("the loaded module is older than this command, and blind to " LABEL_SLEEP_TYPES
			"; run 'kontend unload', and install both from one release");
	return false;
}

bool device_has_blame(struct kontend *device)
{
	struct kontend_info info = { .size = sizeof(info) };

	return !kontend_get_info(device, &info) && (info.features & KONTEND_FEATURE_BLAME);
}

int device_explain(int err, const char *action)
{
	if (err == -EUSERS)
		message("cannot %s: all of the module's recorders are in use; end one (fuser -v " KONTEND_DEVICE
			" lists their users)",
			action);
	else if (err < 0)
		message("cannot %s: %s; dmesg may tell why", action, strerror(-err));
	return err;
}

int device_explain_config(int err)
{
	switch (err) {
	case -ESRCH:
		message("a process or thread given with -p or --tid does not exist; check the ids with ps");
		break;
	case -ENOENT:
		message("the cgroup given with --cgroup is gone; name one that exists");
		break;
	case -ENODEV:
		message("this machine has none of the CPUs given with -C; lscpu lists those it has");
		break;
	case -ENOMEM:
		message("there is too little memory for a recorder; lower --table-size or --ring-size, or choose CPUs with -C");
		break;
	case -EOPNOTSUPP:
		message("this kernel cannot give all that the options ask for; 'kontend status' lists its features");
		break;
	default:
		device_explain(err, "set up a recorder");
	}
	return err;
}
