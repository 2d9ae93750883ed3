// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lock tracepoints report the waits for mutexes, semaphores, rwlocks and their variants, and
 * those spinlock waits that no hook has taken.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/percpu-rwsem.h>
#include <linux/tracepoint.h>
#include <trace/events/lock.h>

#include "compat.h"
#include "describe/lock_text.h"
#include "sleeper_table.h"
#include "source/hook.h"
#include "source/onlookers.h"
#include "source/rwsem.h"
#include "source/selfcheck.h"
#include "source/source.h"
#include "symbol.h"
#include "timing/pairing.h"
#include "timing/traced.h"
#include "timing/spin.h"

/* The lock is no mutex. */
static unsigned int lock_type(unsigned int flags)
{
	bool writes = flags & LCB_F_WRITE;

	if (flags & LCB_F_PERCPU)
		return writes ? KONTEND_LOCK_PERCPU_RWSEM_WRITE : KONTEND_LOCK_PERCPU_RWSEM_READ;
	if (flags & (LCB_F_READ | LCB_F_WRITE)) {
		if (flags & LCB_F_SPIN)
			return writes ? KONTEND_LOCK_RWLOCK_WRITE : KONTEND_LOCK_RWLOCK_READ;
		return writes ? KONTEND_LOCK_RWSEM_WRITE : KONTEND_LOCK_RWSEM_READ;
	}
	if (flags & LCB_F_SPIN)
		return KONTEND_LOCK_SPINLOCK;
	return flags & LCB_F_RT ? KONTEND_LOCK_RT_MUTEX : KONTEND_LOCK_SEMAPHORE;
}

/* With lockdep a mutex has no fast path, and every acquisition comes here. */
static __always_inline bool is_free_mutex(struct mutex *mutex)
{
	return IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC) && !kontend_sleepers_find(current) &&
	       !mutex_is_locked(mutex);
}

/*
 * Until Linux 6.9 the tracepoints enclose every percpu_down_write(), and no header tells. A writer
 * that has to queue after all is seen by source/rwsem.c.
 */
static __always_inline bool is_uncontended_write(void *lock, unsigned int type)
{
	if (type == KONTEND_LOCK_PERCPU_RWSEM_WRITE)
		return !atomic_read(&((struct percpu_rw_semaphore *)lock)->block);
	return lock == &kontend_trial_rwsem;
}

static noinline void begin_wait(void *lock, unsigned int flags, struct kontend_origin origin)
{
	unsigned int type = lock_type(flags);

	kontend_skip_tracepoint(&origin);
	if (kontend_type_spins(type))
		kontend_spin_or_selfcheck_begin(lock, type, origin);
	else if (unlikely(!kontend_in_thread()))
		kontend_miss();
	else if (!is_uncontended_write(lock, type))
		kontend_traced_begin(lock, type, &origin);
}

static void probe_begin(void *data, void *lock, unsigned int flags)
{
	if (lock == this_cpu_read(kontend_hooked_lock))
		return;
	if (flags == LCB_F_MUTEX)
		kontend_traced_mutex_sleeps(lock);
	else if (flags != (LCB_F_MUTEX | LCB_F_SPIN))
		begin_wait(lock, flags, KONTEND_CALLER_ORIGIN());
	else if (!is_free_mutex(lock))
		kontend_traced_mutex_spins(lock, KONTEND_CALLER_ORIGIN());
}

/* An end has no type. Try spins first, since a semaphore shares its spinlock's address. */
static __always_inline void end_wait(void *lock, int result)
{
	struct kontend_wait *spin;

	preempt_disable_notrace();
	spin = raw_cpu_read(kontend_spin_top);
	/* If the guard is busy, this is the end of an NMI's wait, whose start was missed. */
	if (kontend_spin_is_open(spin, lock) && !kontend_guard_is_busy())
		kontend_spin_end(spin);
	else if (kontend_in_thread())
		kontend_traced_end(lock, result);
	preempt_enable_notrace();
}

static void probe_end(void *data, void *lock, int result)
{
	if (lock != this_cpu_read(kontend_hooked_lock))
		end_wait(lock, result);
}

static struct tracepoint *begin, *end;

static int attach(void)
{
	int err;

	begin = kontend_symbol_tracepoint("contention_begin");
	end = kontend_symbol_tracepoint("contention_end");
	if (!begin || !end) {
		pr_err("this kernel lacks the lock tracepoints; it needs CONFIG_TRACEPOINTS\n");
		return -EOPNOTSUPP;
	}
	check_trace_callback_type_contention_begin(probe_begin);
	check_trace_callback_type_contention_end(probe_end);
	kontend_symbol_extent((unsigned long)begin->iterator, &kontend_iterator_text);

	/* Register the end first, so that every wait that begins can end. */
	err = tracepoint_probe_register(end, probe_end, NULL);
	if (err)
		return err;
	err = tracepoint_probe_register(begin, probe_begin, &kontend_onlookers);
	if (err) {
		tracepoint_probe_unregister(end, probe_end, NULL);
		tracepoint_synchronize_unregister();
	}
	return err;
}

static void detach(void)
{
	tracepoint_probe_unregister(begin, probe_begin, &kontend_onlookers);
	tracepoint_probe_unregister(end, probe_end, NULL);
	tracepoint_synchronize_unregister();
}

const struct kontend_source kontend_tracepoint_source = {
	.types = BIT(KONTEND_LOCK_SPINLOCK) | BIT(KONTEND_LOCK_RWLOCK_READ) |
		 BIT(KONTEND_LOCK_RWLOCK_WRITE) | BIT(KONTEND_LOCK_MUTEX) |
		 BIT(KONTEND_LOCK_RWSEM_READ) | BIT(KONTEND_LOCK_RWSEM_WRITE) |
		 BIT(KONTEND_LOCK_PERCPU_RWSEM_READ) | BIT(KONTEND_LOCK_PERCPU_RWSEM_WRITE) |
		 BIT(KONTEND_LOCK_RT_MUTEX) | BIT(KONTEND_LOCK_SEMAPHORE),
	.attach = attach,
	.detach = detach,
};
