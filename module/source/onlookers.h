/* SPDX-License-Identifier: GPL-2.0-only */
/* An onlooker is another tool that may take the stack of a CPU in the spinlock slow path. */
#ifndef KONTEND_SOURCE_ONLOOKERS_H
#define KONTEND_SOURCE_ONLOOKERS_H

#include <linux/ftrace.h>
#include <linux/jiffies.h>
#include <linux/tracepoint.h>

#include "wait.h"

struct device;
struct device_attribute;
struct ftrace_regs;

/* x86 exports this from the file in which perf takes stacks, and declares it in no public header. */
ssize_t events_sysfs_show(struct device *device, struct device_attribute *attribute, char *page);

/* The module's own probe on @begin has the address of this as its data. */
extern struct kontend_onlookers {
	struct tracepoint *begin;
	unsigned long sampled_until; /* in jiffies */
} kontend_onlookers;

int kontend_onlookers_attach(void);
void kontend_onlookers_detach(void);

/* For the callback on the slow path, which got @regs. Preemption is off, and RCU is watching. */
static __always_inline bool kontend_has_onlookers(struct ftrace_regs *regs)
{
	const struct tracepoint_func *probes =
		rcu_dereference_sched(kontend_onlookers.begin->funcs);

#if defined(CONFIG_X86) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
	/* ftrace saves all registers only for a kprobe or a BPF program on the same function. */
	if (unlikely(ftrace_get_regs(kontend_not_null(regs))))
		return true;
#endif
	/* An empty entry follows the last probe. */
	if (likely(probes) && unlikely(probes[1].func || probes[0].data != &kontend_onlookers))
		return true;
	return unlikely(time_before(jiffies, READ_ONCE(kontend_onlookers.sampled_until)));
}

#endif
