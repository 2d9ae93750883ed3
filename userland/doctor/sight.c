// SPDX-License-Identifier: GPL-2.0-or-later
/* What the loaded module sees on this machine, and what that costs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "capture/labels.h"
#include "doctor/checks.h"
#include "source/module/control.h"
#include "source/module/device.h"
#include "source/module/loading.h"
#include "util/list.h"
#include "util/small_file.h"
#include "util/units.h"

#define HOOK_PARAMETER MODULE_SYSFS "/parameters/hook"
#define RELOAD "'sudo kontend unload; sudo kontend load'"

static bool ftrace_is_off(void)
{
	return small_file_has("/proc/sys/kernel/ftrace_enabled", "0");
}

static void advise_hook(struct findings *findings)
{
	if (ftrace_is_off())
		findings_advise(findings,
				"run 'sudo sysctl kernel.ftrace_enabled=1', then " RELOAD);
	else if (!small_file_has(HOOK_PARAMETER, "auto"))
		findings_advise(findings, "take hook= out of /etc/modprobe.d, and run " RELOAD);
	else
		findings_advise(
			findings,
			"'dmesg | grep kontend' tells why ftrace failed: it needs CONFIG_DYNAMIC_FTRACE, and no live patch on the spinlock slow path");
}

static void check_hook(struct findings *findings, uint32_t hook)
{
	enum verdict verdict = hook == KONTEND_HOOK_TRACEPOINT ? VERDICT_PROBLEM :
			       hook == KONTEND_HOOK_KRETPROBE  ? VERDICT_NOTE :
								 VERDICT_OK;

	findings_add(findings, verdict, "hook", "%s: %s", hook_name(hook), hook_meaning(hook));
	if (verdict != VERDICT_OK)
		advise_hook(findings);
}

static void check_scheduler(struct findings *findings, const struct module_trial *trial)
{
	if (!(trial->info.features & KONTEND_FEATURE_SLEEPS)) {
		findings_add(findings, VERDICT_PROBLEM, "sleeps",
			     "the loaded module is too old to see " LABEL_SLEEP_TYPES);
		findings_advise(findings, "install this release's module, and run " RELOAD);
	} else if (trial->info.blind & KONTEND_BLIND_SLEEPS) {
		findings_add(
			findings, VERDICT_PROBLEM, "sleeps",
			"the scheduler cannot be hooked, so waits are not timed for " LABEL_SLEEP_TYPES);
		findings_advise(
			findings, "%s",
			ftrace_is_off() ?
				"run 'sudo sysctl kernel.ftrace_enabled=1'" :
				"'dmesg | grep kontend' tells why: it needs CONFIG_DYNAMIC_FTRACE");
	} else if (!trial->error) {
		findings_add(findings, VERDICT_OK, "sleeps",
			     "the hook on the scheduler sees " LABEL_SLEEP_TYPES);
	}
}

static void check_lock_types(struct findings *findings, const struct kontend_info *info)
{
	struct utsname kernel;

	uname(&kernel);
	findings_add(
		findings, VERDICT_OK, "locks", "%s%s",
		info->blind & KONTEND_BLIND_SPINLOCKS ? "some spinlock waits; " : "spinlock, ",
		strstr(kernel.version, "PREEMPT_RT") ?
			"rwsem, percpu-rwsem, semaphore, rt-mutex (here also mutexes and spinlock_t)" :
			"rwlock, mutex, rwsem, percpu-rwsem, rt-mutex, semaphore");
	if (info->blind & KONTEND_BLIND_RWSEM_SPINS) {
		findings_add(findings, VERDICT_PROBLEM, "locks",
			     "an rwsem's writer is not seen while it spins");
		findings_advise(
			findings,
			"its hooks need CONFIG_DYNAMIC_FTRACE, and 'sudo sysctl kernel.ftrace_enabled=1'");
	}
	findings_add(
		findings, VERDICT_NOTE, "locks",
		"no kernel shows bit spinlocks, or the time that applications spin for their locks");
	if (!(info->features & KONTEND_FEATURE_SLAB_CLASSES))
		findings_add(
			findings, VERDICT_NOTE, "locks",
			"this slab allocator is not understood, so locks in its objects are named by their callers");
	if (info->missed) {
		findings_add(findings, VERDICT_NOTE, "locks",
			     "%s waits could not be timed since the module was loaded",
			     format_count(info->missed).text);
		findings_advise(
			findings,
			"if over %s threads can wait at once, load it with a higher max_waiters=",
			format_count(info->max_waiters).text);
	}
}

static void check_clock(struct findings *findings, const struct kontend_info *info)
{
	if (info->blind & KONTEND_BLIND_CLOCK) {
		findings_add(findings, VERDICT_PROBLEM, "clock",
			     "the kernel has stopped trusting the cycle counter that times waits");
		findings_advise(findings, "run " RELOAD ", which chooses another");
	} else if (info->clock == KONTEND_CLOCK_CYCLES) {
		findings_add(findings, VERDICT_OK, "clock", "the cycle counter");
	} else if (small_file_has("/sys/devices/system/clocksource/clocksource0/current_clocksource",
				  "hpet")) {
		findings_add(findings, VERDICT_NOTE, "clock",
			     "CLOCK_MONOTONIC on the HPET, which is slow to read");
		findings_advise(
			findings,
			"'dmesg | grep -i tsc' tells why the kernel gave up the cycle counter");
	} else {
		findings_add(findings, VERDICT_OK, "clock", "CLOCK_MONOTONIC");
	}
}

static void add_absent(struct findings *findings, char *names, const char *reason)
{
	if (!names)
		return;
	findings_add(findings, VERDICT_NOTE, "counters", "no %s: %s", names, reason);
	free(names);
}

/* Consecutive counters that are absent for the same reason share a note. */
static void check_counters(struct findings *findings, const struct module_trial *trial)
{
	const char *reason = "";
	size_t provided = 0;
	char *names = NULL;

	for (size_t i = 0; i < trial->nr_counters; i++) {
		const struct kontend_counter_info *counter = &trial->counters[i];

		provided += !counter->absent[0];
		if (!counter->absent[0])
			continue;
		if (strcmp(reason, counter->absent) != 0) {
			add_absent(findings, names, reason);
			names = NULL;
			reason = counter->absent;
		}
		list_add_once(&names, counter->name);
	}
	add_absent(findings, names, reason);
	findings_add(findings, trial->nr_counters ? VERDICT_OK : VERDICT_NOTE, "counters",
		     "the module can sample %zu of the %zu that it knows", provided,
		     trial->nr_counters);
}

static void add_cost(struct findings *findings)
{
	if (!findings->stat_cost_ns)
		findings_add(findings, VERDICT_NOTE, "cost", "not measured: %s",
			     "it takes a working hook, and a module of this release");
	else if (!findings->totals_cost_ns)
		findings_add(findings, VERDICT_OK, "cost", "%s for each wait while measuring",
			     format_duration(findings->stat_cost_ns).text);
	else
		findings_add(findings, VERDICT_OK, "cost",
			     "%s for each wait while measuring, and %s for the totals alone",
			     format_duration(findings->stat_cost_ns).text,
			     format_duration(findings->totals_cost_ns).text);
}

void check_sight(struct findings *findings, const struct module_trial *trial)
{
	int err = trial->error;

	findings->totals_cost_ns = trial->totals_cost_ns;
	findings->stat_cost_ns = trial->stat_cost_ns;
	if (err) {
		findings_add(findings, VERDICT_PROBLEM, "recorder", "none can be started: %s",
			     err == -EUSERS ? "all are in use" : strerror(-err));
		findings_advise(findings, "%s",
				err == -EUSERS ? "end one; 'fuser -v " KONTEND_DEVICE
						 "' lists their users" :
						 "free some memory, and see dmesg");
	}
	check_hook(findings, trial->info.hook);
	check_scheduler(findings, trial);
	check_lock_types(findings, &trial->info);
	check_clock(findings, &trial->info);
	check_counters(findings, trial);
	add_cost(findings);
}
