// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks that there is a module for this kernel, that it can be loaded, or that it is loaded. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "os/read_text.h"
#include "source/module/loading.h"
#include "source/module/module_file.h"
#include "source/module/policy.h"
#include "util/alloc.h"
#include "util/small_file.h"

/* The variable holds four bytes of attributes, and then 1 if Secure Boot is on. */
#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define DKMS_CERTIFICATE "/var/lib/dkms/mok.pub"

static bool has_headers(const char *release)
{
	char *path = xasprintf("/lib/modules/%s/build/Makefile", release);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static void advise_building(struct findings *findings, const char *release)
{
	char *build = access("/var/lib/dkms/" MODULE_NAME, F_OK) ?
			      xasprintf("'make && sudo make install' in kontend's source") :
			      xasprintf("'sudo dkms autoinstall -k %s'", release);

	if (has_headers(release))
		findings_advise(findings, "run %s", build);
	else
		findings_advise(
			findings,
			"this kernel's headers are missing: run 'sudo apt-get install linux-headers-%s' (or install kernel-devel), then %s",
			release, build);
	free(build);
}

/* @err is that of opening @file. Returns true if it is for this kernel. */
static bool check_file(struct findings *findings, const struct module_file *file, int err)
{
	/* A container, say, needs no file once the host has loaded one. */
	enum verdict verdict = module_is_loaded() ? VERDICT_NOTE : VERDICT_PROBLEM;
	char *other = err ? NULL : module_file_other_release(file);

	if (!err && !other) {
		findings_add(findings, VERDICT_OK, "module", "%s", file->path);
		return true;
	}
	if (other)
		findings_add(findings, verdict, "module", "%s was built for Linux %s", file->path,
			     other);
	else if (err == -ENOENT)
		findings_add(findings, verdict, "module", "none is installed for Linux %s",
			     file->kernel.release);
	else
		findings_add(findings, verdict, "module", "%s is no module: %s", file->path,
			     strerror(-err));
	advise_building(findings, file->kernel.release);
	free(other);
	return false;
}

/* Why the kernel takes only signed modules, or NULL if it takes any. */
static const char *signatures_enforced(void)
{
	char variable[8];
	ssize_t length = kontend_read_text(SECURE_BOOT_VARIABLE, variable, sizeof(variable));
	bool secure_boot = length == 5 && variable[4] == 1;
	bool locked = kernel_locked_down("integrity") || kernel_locked_down("confidentiality");

	if (!locked && !small_file_has("/sys/module/module/parameters/sig_enforce", "Y"))
		return NULL;
	return secure_boot ? "Secure Boot is on" :
	       locked	   ? "the kernel is locked down" :
			     "module.sig_enforce is set";
}

/* Only root may list the kernel's keyrings. */
static bool kernel_trusts(const char *signer)
{
	FILE *keys = fopen("/proc/keys", "re");
	char line[512];
	bool found = false;

	while (keys && !found && fgets(line, sizeof(line), keys))
		found = strstr(line, " asymmetri") && strstr(line, signer);
	if (keys)
		fclose(keys);
	return found;
}

static bool check_signature(struct findings *findings, const struct module_file *file)
{
	const char *reason = signatures_enforced(), *signer = module_file_info(file, "signer");

	if (!reason)
		return true;
	if (signer && (geteuid() || kernel_trusts(signer))) {
		findings_add(findings, VERDICT_OK, "signature",
			     "%s, and the module is signed by '%s'", reason, signer);
		return true;
	}
	if (signer) {
		findings_add(findings, VERDICT_PROBLEM, "signature",
			     "%s, and the module's key, '%s', is not enrolled", reason, signer);
		findings_advise(
			findings,
			"run 'sudo mokutil --import %s', reboot, and choose 'Enroll MOK' on the console",
			access(DKMS_CERTIFICATE, F_OK) ? "CERTIFICATE.der" : DKMS_CERTIFICATE);
		return false;
	}
	findings_add(findings, VERDICT_PROBLEM, "signature", "%s, and the module is not signed",
		     reason);
	findings_advise(
		findings,
		"install kontend-dkms, which signs it, or run '/lib/modules/%s/build/scripts/sign-file sha256 KEY.pem CERTIFICATE.der %s'; then enrol the certificate with 'sudo mokutil --import'",
		file->kernel.release, file->path);
	return false;
}

/* @file is NULL if there is none to compare with. */
static void check_loaded(struct findings *findings, const struct module_file *file)
{
	const char *source = file ? module_file_info(file, "srcversion") : NULL;
	char version[64];

	kontend_read_text(MODULE_SYSFS "/version", version, sizeof(version));
	version[strcspn(version, "\n")] = '\0';

	if (source && !small_file_has(MODULE_SYSFS "/srcversion", source)) {
		findings_add(findings, VERDICT_PROBLEM, "loaded",
			     "an old module (%s) is still loaded in place of that file", version);
		findings_advise(
			findings,
			"stop its users ('fuser -v /dev/kontend' lists them), keep what it holds with 'sudo kontend flush', then run 'sudo kontend unload'");
	} else if (strcmp(version, KONTEND_VERSION) != 0) {
		findings_add(findings, VERDICT_NOTE, "loaded",
			     "the module is version %s, and this command " KONTEND_VERSION,
			     version);
		findings_advise(findings, "for every feature, install both from one release");
	} else {
		findings_add(findings, VERDICT_OK, "loaded", "version %s", version);
	}
}

static bool check_policy(struct findings *findings, const struct module_file *file)
{
	const char *command = policy_install_command(file);
	bool banned = policy_bans(), blacklisted = policy_blacklists(file);

	if (banned) {
		findings_add(findings, VERDICT_PROBLEM, "loading", POLICY_BAN_TEXT);
		findings_advise(findings, POLICY_BAN_ADVICE);
	}
	if (blacklisted) {
		findings_add(findings, VERDICT_PROBLEM, "loading", POLICY_BLACKLIST_TEXT);
		findings_advise(findings, POLICY_BLACKLIST_ADVICE);
	}
	/* Only the trial can tell whether that command loads the module. */
	if (command) {
		findings_add(
			findings, VERDICT_NOTE, "loading",
			"an 'install' line in modprobe.d runs '%s' in place of loading the module",
			command);
		findings_advise(findings, POLICY_INSTALL_ADVICE);
	}
	return !banned && !blacklisted;
}

static bool check_loadable(struct findings *findings, const struct module_file *file)
{
	if (!small_file_has("/proc/sys/kernel/modules_disabled", "1"))
		return check_signature(findings, file);
	findings_add(findings, VERDICT_PROBLEM, "loading",
		     "kernel.modules_disabled is set, so no module can be loaded until a reboot");
	findings_advise(
		findings,
		"run 'echo kontend | sudo tee /etc/modules-load.d/kontend.conf', and reboot");
	return false;
}

bool check_module(struct findings *findings)
{
	struct module_file file;
	bool good = check_file(findings, &file, module_file_open(&file));

	if (module_is_loaded()) {
		check_loaded(findings, good ? &file : NULL);
		good = true;
	} else if (good) {
		good = check_policy(findings, &file);
		good &= check_loadable(findings, &file);
	}
	module_file_close(&file);
	return good;
}
