// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "source/attach.h"

#include <linux/moduleparam.h>
#include <linux/mutex.h>

#include "source/hook.h"
#include "source/pending.h"
#include "source/spin.h"
#include "source/trial.h"

static char *hook_name = "auto";
module_param_named(hook, hook_name, charp, 0444);
MODULE_PARM_DESC(hook, "How to see spinlock waits: auto, ftrace, kretprobe or tracepoint");

/* Best first. */
static const struct hook {
	const char *name;
	u32 id;
	bool only_if_forced;
	int (*attach)(void);
	void (*detach)(void);
} hooks[] = {
	{ "ftrace", KONTEND_HOOK_FTRACE, false, kontend_ftrace_attach, kontend_ftrace_detach },
	/* Elsewhere a kretprobe traps, and deep re-entry of the trap is fatal. */
	{ "kretprobe", KONTEND_HOOK_KRETPROBE, !IS_ENABLED(CONFIG_X86), kontend_kretprobe_attach,
	  kontend_kretprobe_detach },
	{ "tracepoint", KONTEND_HOOK_TRACEPOINT },
};

static const struct hook *forced;

/* Also serialises trials. */
static DEFINE_MUTEX(source_mutex);
static const struct hook *attached;
static unsigned int users;

int __init kontend_source_init(void)
{
	const struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (!strcmp(hook_name, hook->name))
			forced = hook;
	}
	if (forced || !strcmp(hook_name, "auto"))
		return kontend_pending_init();
	pr_err("hook=%s: choose auto, ftrace, kretprobe or tracepoint\n", hook_name);
	return -EINVAL;
}

static void detach(const struct hook *hook)
{
	/*
	 * Tracepoints first: a kretprobe that goes mid-spin never pops its wait, which
	 * they would then take for an open one.
	 */
	kontend_tracepoints_detach();
	if (hook && hook->detach)
		hook->detach();
	kontend_pending_free();
	kontend_spins_free();
}

static int attach_tracepoints(void)
{
	int err;

	err = kontend_spins_alloc();
	if (err)
		return err;
	err = kontend_pending_alloc();
	if (err)
		goto free_spins;
	err = kontend_tracepoints_attach();
	if (err)
		goto free_pending;
	return 0;

free_pending:
	kontend_pending_free();
free_spins:
	kontend_spins_free();
	return err;
}

/* A failure undoes the tracepoints too, so that no wait it left open meets the next hook. */
static int add_hook(const struct hook *hook)
{
	int err;

	if (!hook->attach)
		return 0;
	err = hook->attach();
	if (!err && (kontend_trial_who_sees(true) & KONTEND_SEEN_BY_HOOK))
		return 0;
	detach(err ? NULL : hook);
	return err ?: -ENOLINK;
}

static int attach(void)
{
	const struct hook *hook;
	int err = 0;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (forced ? hook != forced : hook->only_if_forced)
			continue;
		err = attach_tracepoints();
		if (err)
			break;
		err = add_hook(hook);
		if (!err) {
			attached = hook;
			break;
		}
		pr_info("the %s hook does not work here (%pe)%s\n", hook->name, ERR_PTR(err),
			forced ? "; try hook=auto" : "");
	}
	return err;
}

int kontend_source_get(void)
{
	int err = 0;

	mutex_lock(&source_mutex);
	if (!users)
		err = attach();
	if (!err)
		users++;
	mutex_unlock(&source_mutex);
	return err;
}

bool kontend_source_get_if_attached(void)
{
	bool got;

	mutex_lock(&source_mutex);
	got = users > 0;
	users += got;
	mutex_unlock(&source_mutex);
	return got;
}

void kontend_source_put(void)
{
	mutex_lock(&source_mutex);
	if (!--users) {
		detach(attached);
		attached = NULL;
	}
	mutex_unlock(&source_mutex);
}

/* Afterwards, the recorders have every wait that had ended before. */
void kontend_source_settle(void)
{
	if (!kontend_source_get_if_attached())
		return;
	kontend_spins_settle();
	kontend_source_put();
}

static u32 hook_in_use(void)
{
	unsigned int seen;

	if (!attached)
		return KONTEND_HOOK_IDLE;
	seen = kontend_trial_who_sees(false);
	if (seen & KONTEND_SEEN_BY_HOOK)
		return attached->id;
	/* Only the paravirtual slow path shows its first waiter to the tracepoint. */
	return seen ? KONTEND_HOOK_PARAVIRT : KONTEND_HOOK_TRACEPOINT;
}

struct kontend_source_health kontend_source_check(void)
{
	struct kontend_source_health health = {};

	mutex_lock(&source_mutex);
	health.hook = hook_in_use();
	health.missed = kontend_guard_misses() + kontend_kretprobe_misses();
	mutex_unlock(&source_mutex);

	if (health.hook == KONTEND_HOOK_TRACEPOINT)
		health.blind |= KONTEND_BLIND_SPINLOCKS;
	if (kontend_clock_broke())
		health.blind |= KONTEND_BLIND_CLOCK;
	return health;
}

/* What a spinlock wait costs while the listeners in @slots, which must stay, want it. */
int kontend_source_measure(unsigned long slots, u64 *wait_ns)
{
	int err = -ENODATA;

	mutex_lock(&source_mutex);
	if (attached && kontend_trial_who_sees(false)) {
		*wait_ns = kontend_trial_cost_ns(slots);
		err = 0;
	}
	mutex_unlock(&source_mutex);
	return err;
}
