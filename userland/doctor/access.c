// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks that this process, where it runs, may profile this kernel. */
#include <linux/kontend.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "source/module/loading.h"
#include "util/privileges.h"

/* The inode numbers that the kernel gives its initial namespaces. */
#define INITIAL_USER_NAMESPACE 0xeffffffd
#define INITIAL_PID_NAMESPACE 0xeffffffc

static bool in_other_namespace(const char *path, ino_t initial)
{
	struct stat status;

	return !stat(path, &status) && status.st_ino != initial;
}

/* A container has a /dev of its own, in which no module's device appears. */
static bool has_kernels_devices(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	bool found = !mounts;

	while (mounts && (mount = getmntent(mounts))) {
		if (!strcmp(mount->mnt_dir, "/dev"))
			found = !strcmp(mount->mnt_type, "devtmpfs");
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

/* Versions tell nothing, since distributions backport. A kernel that lists no symbols may pass. */
static bool lacks_lock_tracepoints(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	bool lacks = false;
	char line[1024];

	if (!symbols)
		return false;
	while (fgets(line, sizeof(line), symbols)) {
		lacks = !strstr(line, " __traceiter_contention_begin\n");
		if (!lacks)
			break;
	}
	fclose(symbols);
	return lacks;
}

static bool check_kernel(struct findings *findings)
{
	struct utsname kernel;

	uname(&kernel);
	if (!lacks_lock_tracepoints()) {
		findings_add(findings, VERDICT_OK, "kernel", "Linux %s on %s", kernel.release,
			     kernel.machine);
		return true;
	}
	findings_add(findings, VERDICT_PROBLEM, "kernel",
		     "Linux %s lacks the lock tracepoints, which the module needs", kernel.release);
	findings_advise(
		findings,
		"boot a kernel with lock:contention_begin, such as Linux 6.1 or later; captures and applications' own locks work here all the same");
	return false;
}

static bool check_container(struct findings *findings)
{
	if (in_other_namespace("/proc/self/ns/user", INITIAL_USER_NAMESPACE)) {
		findings_add(
			findings, VERDICT_PROBLEM, "container",
			"this is a user namespace, whose capabilities do not count for the kernel's locks");
		findings_advise(
			findings,
			"run kontend on the host, or start the container as root with --userns=host");
		return false;
	}
	if (!has_kernels_devices() && access(KONTEND_DEVICE, F_OK)) {
		findings_add(findings, VERDICT_PROBLEM, "container",
			     "there is no " KONTEND_DEVICE " in this container");
		findings_advise(findings,
				"%sstart the container with --device " KONTEND_DEVICE
				" --cap-add PERFMON --cap-add SYSLOG --pid=host",
				module_is_loaded() ? "" :
						     "run 'sudo kontend load' on the host, then ");
		return false;
	}
	if (in_other_namespace("/proc/self/ns/pid", INITIAL_PID_NAMESPACE)) {
		findings_add(findings, VERDICT_NOTE, "container",
			     "threads outside this pid namespace are shown with id 0");
		findings_advise(findings,
				"to tell them apart, start the container with --pid=host");
	}
	return true;
}

static bool check_privileges(struct findings *findings)
{
	uint64_t held = privileges_held(), pair = CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_SYSLOG);

	if (!(held & CAPABILITY(CAP_SYS_ADMIN)) && (held & pair) != pair) {
		findings_add(findings, VERDICT_PROBLEM, "privileges", "the device needs %s",
			     held & CAPABILITY(CAP_PERFMON) ? "CAP_SYSLOG as well" :
			     held & CAPABILITY(CAP_SYSLOG)  ? "CAP_PERFMON as well" :
							      "CAP_PERFMON and CAP_SYSLOG");
		findings_advise(
			findings,
			"run 'sudo kontend doctor'; give a service AmbientCapabilities=CAP_PERFMON CAP_SYSLOG");
		return false;
	}
	if (!(held & CAPABILITY(CAP_SYS_MODULE)) && !module_is_loaded()) {
		findings_add(findings, VERDICT_PROBLEM, "privileges",
			     "the module is not loaded, and loading it needs CAP_SYS_MODULE");
		findings_advise(findings, "run 'sudo kontend load' once");
		return false;
	}
	findings_add(findings, VERDICT_OK, "privileges", "enough to open the device");
	return true;
}

static bool check_lockdown(struct findings *findings)
{
	if (!kernel_locked_down("confidentiality"))
		return true;
	findings_add(findings, VERDICT_PROBLEM, "lockdown",
		     "the kernel is locked down for confidentiality, which forbids profiling it");
	findings_advise(
		findings,
		"change lockdown=confidentiality to lockdown=integrity on the kernel's command line, and reboot");
	return false;
}

bool check_access(struct findings *findings)
{
	bool good = check_kernel(findings);

	good &= check_container(findings);
	good &= check_privileges(findings);
	good &= check_lockdown(findings);
	return good;
}
