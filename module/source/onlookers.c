// SPDX-License-Identifier: GPL-2.0-only
/*
 * A lock tracer shows by its probe on the tracepoint. A profiler's interrupt can come anywhere, so
 * it shows only as perf or BPF takes a stack for it, and is then expected to take more.
 */
#include "source/onlookers.h"

#include <linux/once_lite.h>

#include "source/callbacks.h"
#include "symbol.h"

#define LINGER (10 * HZ)

struct kontend_onlookers kontend_onlookers __read_mostly;

/* Only on x86 can a wait be timed without a frame wherever it may be interrupted. */
#if defined(CONFIG_X86) && defined(CONFIG_DYNAMIC_FTRACE)

static struct kontend_callback *const callback = &kontend_callbacks[KONTEND_CALLBACK_CALLCHAIN];
static unsigned long callchain;

/* Every spinner reads this word, so it is written only about once a second. */
static void before_callchain(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	unsigned long until = jiffies + LINGER;

	if (time_after(until - HZ, READ_ONCE(kontend_onlookers.sampled_until)))
		WRITE_ONCE(kontend_onlookers.sampled_until, until);
}

static void find_callchain(void)
{
	callchain = kontend_symbol_near(events_sysfs_show, "perf_callchain_kernel", false).start;
}

static int hook_callchain(void)
{
	int err;

	DO_ONCE_LITE(find_callchain);
	if (!callchain)
		return -ENOENT;
	err = ftrace_set_filter_ip(&callback->ops, callchain, 0, 1);
	return err ?: kontend_callback_start(callback, before_callchain, 0);
}

void kontend_onlookers_detach(void)
{
	/* A late call does no harm, so nothing has to wait for it. */
	kontend_callback_park(callback);
}

#else

static int hook_callchain(void)
{
	return 0;
}

void kontend_onlookers_detach(void)
{
}

#endif

/* After this, kontend_has_onlookers() can be called. */
int kontend_onlookers_attach(void)
{
	int err;

	kontend_onlookers.begin = kontend_symbol_tracepoint("contention_begin");
	if (!kontend_onlookers.begin)
		return -EOPNOTSUPP;
	WRITE_ONCE(kontend_onlookers.sampled_until, jiffies);
	err = hook_callchain();
	if (err)
		pr_info_once(KBUILD_MODNAME ": profilers cannot be noticed (%pe)\n", ERR_PTR(err));
	return 0;
}
