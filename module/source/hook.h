/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways to see a wait begin and end. Each detach returns once no CPU is inside it. */
#ifndef KONTEND_SOURCE_HOOK_H
#define KONTEND_SOURCE_HOOK_H

#include <linux/spinlock.h>

/* The slow path that skips the tracepoint for some waiters. */
#if defined(CONFIG_X86) && defined(CONFIG_PARAVIRT_SPINLOCKS)
#define KONTEND_SLOW_PATH native_queued_spin_lock_slowpath
#elif defined(CONFIG_QUEUED_SPINLOCKS)
#define KONTEND_SLOW_PATH queued_spin_lock_slowpath
#endif

int kontend_ftrace_attach(void);
void kontend_ftrace_detach(void);

int kontend_kretprobe_attach(void);
void kontend_kretprobe_detach(void);
u64 kontend_kretprobe_misses(void);

int kontend_tracepoints_attach(void);
void kontend_tracepoints_detach(void);

#endif
