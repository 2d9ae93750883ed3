/* SPDX-License-Identifier: GPL-2.0-only */
/* The hooks on the spinlock slow path. Each detach returns once no CPU is inside the hook. */
#ifndef KONTEND_SOURCE_HOOK_H
#define KONTEND_SOURCE_HOOK_H

#include <linux/cpumask.h>
#include <linux/ftrace.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>
#include <linux/static_call.h>

#include "guard.h"
#include "wait.h"

/* This is the native slow path, which skips the tracepoint for some waiters. */
#if defined(CONFIG_X86) && defined(CONFIG_PARAVIRT_SPINLOCKS)
#define KONTEND_SLOW_PATH native_queued_spin_lock_slowpath
#elif defined(CONFIG_QUEUED_SPINLOCKS)
#define KONTEND_SLOW_PATH queued_spin_lock_slowpath
#endif

#if defined(KONTEND_SLOW_PATH) && \
	(defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) || defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS))
#define KONTEND_HAVE_FTRACE_HOOK

/* This leads to the slow path without being redirected. */
DECLARE_STATIC_CALL(kontend_slow_path, KONTEND_SLOW_PATH);

/* Is a waiter that found @value in the lock's word sure to queue, and fire the tracepoints? */
static __always_inline bool kontend_will_queue(u32 value)
{
	return (value & ~_Q_LOCKED_MASK) && value != _Q_PENDING_VAL;
}

/* Except on x86 a kretprobe traps. */
#if defined(CONFIG_X86) && defined(CONFIG_KRETPROBES) && defined(CONFIG_KPROBES_ON_FTRACE)
#define KONTEND_HAVE_FRAMELESS_HOOK

unsigned long kontend_frameless_prepare(void);
#endif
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

#if defined(KONTEND_X86_UNWINDER) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
	origin.sp = ((struct pt_regs *)regs)->sp + sizeof(long);
	origin.bp = ((struct pt_regs *)regs)->bp;
#endif
	return origin;
}

/* Did ftrace patch the slow path at the last attach? Only x86 tells. */
extern bool kontend_ftrace_was_on;

int kontend_ftrace_attach(void);
void kontend_ftrace_detach(void);

int kontend_kretprobe_attach(void);
void kontend_kretprobe_detach(void);
int kontend_kretprobe_own(void *function);
void kontend_kretprobe_exit(void);
u64 kontend_kretprobe_misses(void);

#endif
