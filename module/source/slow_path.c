// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "source/slow_path.h"

#include <linux/moduleparam.h>

#include "compat.h"
#include "source/hook.h"
#include "source/selfcheck.h"
#include "source/source.h"
#include "timing/spin.h"

DEFINE_PER_CPU(const void *, kontend_hooked_lock);
bool kontend_ftrace_was_on;

static char *hook_name = "auto";
module_param_named(hook, hook_name, charp, 0444);
MODULE_PARM_DESC(hook, "How to see spinlock waits: auto, ftrace, kretprobe or tracepoint");

/* The alternatives, best first. The last attaches nothing, and relies on the tracepoints. */
static const struct hook {
	const char *name;
	u32 id;
	bool only_if_forced;
	int (*attach)(void);
	void (*detach)(void);
} hooks[] = {
	{ "ftrace", KONTEND_HOOK_FTRACE, false, kontend_ftrace_attach, kontend_ftrace_detach },
	/* Except on x86 a kretprobe traps, and deep re-entry of the trap is fatal. */
	{ "kretprobe", KONTEND_HOOK_KRETPROBE, !IS_ENABLED(CONFIG_X86), kontend_kretprobe_attach,
	  kontend_kretprobe_detach },
	{ "tracepoint", KONTEND_HOOK_TRACEPOINT },
};

static const struct hook *forced;
/* The hook in use, or NULL. The mutex in sources.c protects it. */
static const struct hook *attached;
static bool is_paravirt;

int __init kontend_slow_path_init(void)
{
	const struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (!strcmp(hook_name, hook->name))
			forced = hook;
	}
	if (forced || !strcmp(hook_name, "auto"))
		return 0;
	pr_err("hook=%s: choose auto, ftrace, kretprobe or tracepoint\n", hook_name);
	return -EINVAL;
}

/* No other source is attached at this point. */
static void detach_hook(const struct hook *hook)
{
	unsigned int cpu;

	if (!hook->detach)
		return;
	hook->detach();
	/* A kretprobe that is removed during a spin does not restore this. */
	for_each_possible_cpu(cpu)
		per_cpu(kontend_hooked_lock, cpu) = NULL;
}

/* Attach @hook, and keep it only if it sees a wait. No other source is attached yet. */
static int attach_hook(const struct hook *hook)
{
	int err;

	if (!hook->attach)
		return 0;
	err = hook->attach();
	if (err)
		return err;
	if (kontend_selfcheck_who_sees(true) & KONTEND_SEEN_BY_HOOK)
		return 0;
	detach_hook(hook);
	kontend_spins_reset();
	return -ENOLINK;
}

static int attach(void)
{
	const struct hook *hook;
	int err = 0;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (forced ? hook != forced : hook->only_if_forced)
			continue;
		/* A hook on a function that no lock calls would see nothing. */
		if (!forced && hook->attach && !kontend_uses_native_slow_path())
			continue;
		/*
		 * A kretprobe goes through ftrace too. If it is removed while ftrace is switched
		 * off, it leaves a flag behind for which ftrace later warns and shuts down.
		 */
		if (hook->id == KONTEND_HOOK_KRETPROBE && err == -ENOLINK && !kontend_ftrace_was_on)
			continue;
		err = attach_hook(hook);
		if (!err) {
			attached = hook;
			break;
		}
		pr_info("the %s hook does not work here (%pe)%s\n", hook->name, ERR_PTR(err),
			forced ? "; try hook=auto" : "");
	}
	return err;
}

static void detach(void)
{
	detach_hook(attached);
	attached = NULL;
}

const struct kontend_source kontend_slow_path_source = {
	.types = BIT(KONTEND_LOCK_SPINLOCK),
	.attach = attach,
	.detach = detach,
};

/* Returns the KONTEND_HOOK_* that sees spinlock waits now. Needs the mutex in sources.c. */
u32 kontend_slow_path_check(void)
{
	unsigned int seen;

	if (!attached)
		return KONTEND_HOOK_IDLE;
	/* Tracepoints cannot fall silent, and other tools would count each trial as a wait. */
	if (is_paravirt)
		return KONTEND_HOOK_PARAVIRT;
	seen = kontend_selfcheck_who_sees(false);
	if (seen & KONTEND_SEEN_BY_HOOK)
		return attached->id;
	/* Only the paravirtual slow path shows its first waiter to the tracepoint. */
	is_paravirt = seen;
	return seen ? KONTEND_HOOK_PARAVIRT : KONTEND_HOOK_TRACEPOINT;
}
