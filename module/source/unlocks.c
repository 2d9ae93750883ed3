// SPDX-License-Identifier: GPL-2.0-only
/*
 * The contended_release tracepoint shows a spinlock's release if the lock's word shows a waiter.
 * For all the rest, ftrace callbacks sit at the entries of the unlock functions.
 */
#include "source/unlocks.h"

#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/tracepoint.h>
#include <trace/events/lock.h>

#include "blame/spinners.h"
#include "compat.h"
#include "source/callbacks.h"
#include "source/hook.h"
#include "source/sources.h"
#include "symbol.h"

#define SPINLOCKS BIT(KONTEND_LOCK_SPINLOCK)

static __always_inline bool count_and_match(unsigned long lock)
{
	this_cpu_inc(kontend_tallies.unlocks);
	return kontend_is_watched(lock);
}

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) || defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)

/* An inlined unlock would give its time to the next holder, so a type needs all or none. */
#define IS_INLINED(kind)                                  \
	(IS_ENABLED(CONFIG_INLINE_##kind##_UNLOCK) ||     \
	 IS_ENABLED(CONFIG_INLINE_##kind##_UNLOCK_BH) ||  \
	 IS_ENABLED(CONFIG_INLINE_##kind##_UNLOCK_IRQ) || \
	 IS_ENABLED(CONFIG_INLINE_##kind##_UNLOCK_IRQRESTORE))

/* The lock is the first argument of each. */
static const struct {
	u32 types;
	const void *address;
} functions[] = {
#if defined(CONFIG_UNINLINE_SPIN_UNLOCK) && !IS_INLINED(SPIN)
	{ SPINLOCKS, _raw_spin_unlock },
	{ SPINLOCKS, _raw_spin_unlock_bh },
	{ SPINLOCKS, _raw_spin_unlock_irq },
	{ SPINLOCKS, _raw_spin_unlock_irqrestore },
#ifdef KONTEND_HAVE_UNLOCK_IRQ_ENABLE
	{ SPINLOCKS, _raw_spin_unlock_irq_enable },
#endif
#endif
#if !defined(CONFIG_PREEMPT_RT) && !IS_INLINED(READ) && !IS_INLINED(WRITE)
	{ KONTEND_RWLOCKS, _raw_read_unlock },
	{ KONTEND_RWLOCKS, _raw_read_unlock_bh },
	{ KONTEND_RWLOCKS, _raw_read_unlock_irq },
	{ KONTEND_RWLOCKS, _raw_read_unlock_irqrestore },
	{ KONTEND_RWLOCKS, _raw_write_unlock },
	{ KONTEND_RWLOCKS, _raw_write_unlock_bh },
	{ KONTEND_RWLOCKS, _raw_write_unlock_irq },
	{ KONTEND_RWLOCKS, _raw_write_unlock_irqrestore },
#endif
	{ BIT(KONTEND_LOCK_MUTEX), mutex_unlock },
	{ BIT(KONTEND_LOCK_RWSEM_WRITE), up_read },
	{ BIT(KONTEND_LOCK_RWSEM_WRITE), up_write },
	{ BIT(KONTEND_LOCK_RWSEM_WRITE), downgrade_write },
};

static noinline void release_from(unsigned long lock, unsigned long parent_ip,
				  struct ftrace_regs *regs)
{
	struct kontend_origin origin = kontend_entry_origin(parent_ip, regs);

	kontend_spinners_release(lock, &origin);
}

static void before_unlock(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			  struct ftrace_regs *regs)
{
	unsigned long lock = kontend_ftrace_argument(regs, 0);

	if (count_and_match(lock))
		release_from(lock, parent_ip, regs);
}

/* A late call does no harm, since kontend_spinners_release() checks what it needs in the guard. */
static struct kontend_callback *const callback = &kontend_callbacks[KONTEND_CALLBACK_UNLOCKS];
static u32 hooked;

static u32 hook_functions(u32 types)
{
	unsigned long addresses[ARRAY_SIZE(functions)];
	unsigned int i, count = 0;
	u32 found = 0;

	for (i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i].types & types) {
			addresses[count++] = (unsigned long)functions[i].address;
			found |= functions[i].types;
		}
	}
	if (found == hooked)
		return hooked;
	if (!found || ftrace_set_filter_ips(&callback->ops, addresses, count, 0, 1) ||
	    kontend_callback_start(callback, before_unlock, KONTEND_FTRACE_ARGUMENTS)) {
		kontend_callback_stop(callback);
		found = 0;
	}
	hooked = found;
	return hooked;
}

#else

static u32 hook_functions(u32 types)
{
	return 0;
}

#endif

#if KONTEND_TRACES_SPIN_RELEASES

/* A tracepoint that has several probes calls them from this function. */
static struct kontend_text iterator __read_mostly;

static noinline void release_traced(unsigned long lock, struct kontend_origin origin)
{
	/* A paravirtual kernel calls the function that fires through a thunk. */
	origin.lock_frames =
		1 + IS_ENABLED(CONFIG_PARAVIRT_SPINLOCKS) + kontend_text_has(&iterator, origin.ip);
	kontend_spinners_release(lock, &origin);
}

/* A watched sleeping lock may be reported twice, and the second release then gets no time. */
static void probe_release(void *data, void *lock)
{
	if (count_and_match((unsigned long)lock))
		release_traced((unsigned long)lock, KONTEND_CALLER_ORIGIN());
}

/* Such a lock's word shows no waiters. */
static bool may_test_and_set(void)
{
#ifdef CONFIG_X86
	return boot_cpu_has(X86_FEATURE_HYPERVISOR) &&
	       kontend_sources_check().hook != KONTEND_HOOK_PARAVIRT;
#else
	return false;
#endif
}

static u32 hook_tracepoint(u32 types)
{
	static bool is_wanted, is_hooked;

	if (is_wanted != !!(types & SPINLOCKS)) {
		is_wanted = !is_wanted;
		if (is_hooked) {
			unregister_trace_contended_release(probe_release, NULL);
			tracepoint_synchronize_unregister();
		}
		kontend_symbol_extent((unsigned long)__traceiter_contended_release, &iterator);
		is_hooked = is_wanted && !may_test_and_set() &&
			    !register_trace_contended_release(probe_release, NULL);
	}
	return is_hooked ? SPINLOCKS : 0;
}

#else

static u32 hook_tracepoint(u32 types)
{
	return 0;
}

#endif

/*
 * Hook the unlocks of the lock types in @types and no others, and return those that are hooked now.
 * A change patches the kernel's text, and sleeps. The caller serialises this.
 */
u32 kontend_unlocks_hook(u32 types)
{
	u32 traced = hook_tracepoint(types);

	return traced | hook_functions(types & ~traced);
}
