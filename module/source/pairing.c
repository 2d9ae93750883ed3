// SPDX-License-Identifier: GPL-2.0-only
#include "source/pairing.h"

#include <linux/sched/task_stack.h>

#include "compat.h"
#include "source/pending.h"

struct spin_stack {
	/* The first is the base: it has no lock, and soaks up the time of outermost spins. */
	struct kontend_wait waits[1 + KONTEND_MAX_SPINS];
};

static struct spin_stack __percpu *spin_stacks __read_mostly;
static DEFINE_PER_CPU(u64, last_id);
DEFINE_PER_CPU(struct kontend_wait *, kontend_spin_top);
DEFINE_PER_CPU(const void *, kontend_hooked_lock);

arch_spinlock_t kontend_trial_lock = __ARCH_SPIN_LOCK_UNLOCKED;
unsigned int kontend_trial_seen;

/* Each attachment starts afresh: waits that were open at the last detach never ended. */
int kontend_pairing_alloc(void)
{
	unsigned int cpu;
	int err;

	spin_stacks = alloc_percpu(struct spin_stack);
	if (!spin_stacks)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		per_cpu(kontend_spin_top, cpu) = per_cpu_ptr(spin_stacks, cpu)->waits;
		per_cpu(kontend_hooked_lock, cpu) = NULL;
	}
	err = kontend_pending_alloc();
	if (err)
		free_percpu(spin_stacks);
	return err;
}

void kontend_pairing_free(void)
{
	kontend_pending_free();
	free_percpu(spin_stacks);
}

/* For scans, which check its open_id. */
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level)
{
	return &per_cpu_ptr(spin_stacks, cpu)->waits[1 + level];
}

static __always_inline void open_wait(struct kontend_wait *wait, const void *lock,
				      unsigned int type, const struct kontend_origin *origin)
{
	unsigned int context = interrupt_context_level();

	/* The last user's open_id = 0 comes before what follows; pairs with snapshot_wait(). */
	smp_wmb();
	wait->id = raw_cpu_inc_return(last_id) * KONTEND_MAX_CPUS + raw_smp_processor_id();
	wait->key.lock = (unsigned long)lock;
	wait->key.type = type;
	wait->key.context = context;
	wait->task = context == KONTEND_CONTEXT_TASK ? current : NULL;
	wait->nested = 0;
	kontend_dispatch_begin(wait, origin);

	/* Last, or a short wait would measure us. */
	wait->start = kontend_clock_read();
	/* Pairs with the acquire in snapshot_wait(). */
	smp_store_release(&wait->open_id, wait->id);
}

/* An rwlock's waiters queue on a spinlock inside it, which is part of the same wait. */
static bool inside_rwlock(const struct kontend_wait *outer, const void *lock)
{
	return outer->key.type != KONTEND_LOCK_SPINLOCK &&
	       (unsigned long)lock - outer->key.lock < sizeof(arch_rwlock_t);
}

static void note_trial(void)
{
	if (raw_cpu_read(kontend_hooked_lock) != &kontend_trial_lock)
		kontend_trial_seen |= KONTEND_SEEN_BY_TRACEPOINT;
	/* A probe that traps makes every wait look like an NMI's, and is no use. */
	else if (kontend_in_thread())
		kontend_trial_seen |= KONTEND_SEEN_BY_HOOK;
}

/* Preemption is off until the spin ends. Returns NULL if it is not being timed. */
struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					const struct kontend_origin *origin)
{
	struct kontend_wait *base, *top, *wait = NULL;
	unsigned long flags;

	if (unlikely(lock == &kontend_trial_lock)) {
		note_trial();
		return NULL;
	}
	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return NULL;
	}

	base = raw_cpu_ptr(spin_stacks)->waits;
	top = raw_cpu_read(kontend_spin_top);
	if (unlikely(inside_rwlock(top, lock)))
		goto leave;
	if (unlikely(top == base + KONTEND_MAX_SPINS)) {
		kontend_miss();
		goto leave;
	}

	wait = top + 1;
	wait->outer = top == base ? kontend_pending_find(current) ?: base : top;
	raw_cpu_write(kontend_spin_top, wait);
	open_wait(wait, lock, type, origin);
leave:
	kontend_guard_leave(flags);
	return wait;
}

/* Ticks waited up to @now. The time of a mutex's spinning phase goes into @wait->spun. */
static u64 end_phase(struct kontend_wait *wait, u64 now)
{
	u64 net = kontend_clock_sub(kontend_clock_sub(now, wait->start), wait->nested);

	if (wait->spinning)
		wait->spun += kontend_clock_sub(net, wait->phase_start);
	wait->phase_start = net;
	return net;
}

/* With PREEMPT_RT a reader queues on an rt-mutex inside the lock, as part of the same wait. */
static bool inside_rt_rwlock(const struct kontend_wait *outer, const void *lock)
{
#ifdef CONFIG_PREEMPT_RT
	return outer->key.type == KONTEND_LOCK_RWSEM_READ &&
	       (unsigned long)lock == outer->key.lock + offsetof(struct rwbase_rt, rtmutex);
#else
	return false;
#endif
}

/* Did this mutex wait begin earlier, unseen or missed? Only its first phase spins unqueued. */
static bool is_later_phase(const void *lock, bool spinning)
{
	return !spinning || object_is_on_stack(kontend_mutex_first_waiter(lock));
}

void kontend_sleep_begin(const void *lock, unsigned int type, bool spinning,
			 const struct kontend_origin *origin)
{
	struct kontend_wait *outer, *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return;
	}

	outer = kontend_pending_find(current);
	if (outer && inside_rt_rwlock(outer, lock))
		goto leave;

	/* A mutex begins again whenever it turns from spinning to sleeping, or back. */
	if (type == KONTEND_LOCK_MUTEX) {
		if (outer && outer->key.lock == (unsigned long)lock) {
			end_phase(outer, kontend_clock_read());
			outer->spinning = spinning;
			goto leave;
		}
		if (is_later_phase(lock, spinning))
			goto leave;
	}

	wait = kontend_pending_push(current, outer);
	if (unlikely(!wait)) {
		kontend_miss();
		goto leave;
	}
	wait->spinning = spinning;
	wait->phase_start = 0;
	wait->spun = 0;
	open_wait(wait, lock, type, origin);
leave:
	kontend_guard_leave(flags);
}

static void sleep_end(struct kontend_wait *wait, int result)
{
	wait->end = kontend_clock_read();
	wait->result = result;
	WRITE_ONCE(wait->open_id, 0);
	wait->wait_ns = kontend_clock_to_ns(end_phase(wait, wait->end));
	wait->spin_ns = min(kontend_clock_to_ns(wait->spun), wait->wait_ns);
	if (wait->outer)
		wait->outer->nested += kontend_clock_sub(wait->end, wait->start);
	kontend_dispatch_end(wait, false);
	kontend_pending_pop(wait);
}

/* The tracepoint's end names no type, and is ignored if its beginning was not timed. */
void kontend_wait_end(const void *lock, int result)
{
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;

	/* Spins first: a semaphore or rt-mutex shares its address with its inner spinlock. */
	wait = raw_cpu_read(kontend_spin_top);
	if (wait->key.lock == (unsigned long)lock) {
		__kontend_spin_end(wait);
	} else if (kontend_in_thread()) {
		wait = kontend_pending_find(current);
		if (wait && wait->key.lock == (unsigned long)lock)
			sleep_end(wait, result);
	}
	kontend_guard_leave(flags);
}
