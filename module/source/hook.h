/* SPDX-License-Identifier: GPL-2.0-only */
/* The hooks on the spinlock slow path. Each detach returns once no CPU is inside the hook. */
#ifndef KONTEND_SOURCE_HOOK_H
#define KONTEND_SOURCE_HOOK_H

#include <linux/cpumask.h>
#include <linux/ftrace.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "guard.h"
#include "wait.h"

/* This is the native slow path, which skips the tracepoint for some waiters. */
#if defined(CONFIG_X86) && defined(CONFIG_PARAVIRT_SPINLOCKS)
#define KONTEND_SLOW_PATH native_queued_spin_lock_slowpath
#elif defined(CONFIG_QUEUED_SPINLOCKS)
#define KONTEND_SLOW_PATH queued_spin_lock_slowpath
#endif

/* The lock whose slow path a hook has entered on this CPU. The tracepoints ignore it. */
DECLARE_PER_CPU(const void *, kontend_hooked_lock);

/* Unlike a tracepoint, a hook also runs on CPUs that are starting or deep in idle. */
static __always_inline bool kontend_may_hook(void)
{
	if (likely(cpu_online(raw_smp_processor_id()) && rcu_is_watching()))
		return true;
	kontend_miss();
	return false;
}

struct ftrace_regs;

/* The frame of the caller of a function whose entry has an ftrace callback. */
static __always_inline struct kontend_origin kontend_entry_origin(unsigned long parent_ip,
								  struct ftrace_regs *regs)
{
	struct kontend_origin origin = { .ip = parent_ip };

#if defined(CONFIG_UNWINDER_ORC) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
	origin.sp = ((struct pt_regs *)regs)->sp + sizeof(long);
	origin.bp = ((struct pt_regs *)regs)->bp;
#endif
	return origin;
}

int kontend_ftrace_attach(void);
void kontend_ftrace_detach(void);

int kontend_kretprobe_attach(void);
void kontend_kretprobe_detach(void);
u64 kontend_kretprobe_misses(void);

#endif
