// SPDX-License-Identifier: GPL-2.0-only
#include "source/spin.h"

#include <linux/cpuhotplug.h>
#include <linux/seqlock.h>

#include "source/pairing.h"
#include "source/pending.h"

struct spin_stack {
	/* The base has no lock, and soaks up the time of outermost spins. */
	struct kontend_wait waits[1 + KONTEND_MAX_SPINS];
	seqcount_t settling;
};

#define BASE 0
#define OUTERMOST 1 /* the only one that can be left to settle */

static struct spin_stack __percpu *stacks __read_mostly;
static enum cpuhp_state hotplug_state;

DEFINE_PER_CPU(u64, kontend_last_wait_id);
DEFINE_PER_CPU(struct kontend_wait *, kontend_spin_top);
DEFINE_PER_CPU(const void *, kontend_hooked_lock);

struct kontend_trial kontend_trial = { .lock = __ARCH_SPIN_LOCK_UNLOCKED };

static __always_inline u64 spin_ns(const struct kontend_wait *wait, u64 end)
{
	return kontend_clock_to_ns(kontend_clock_sub(end, wait->start + wait->nested));
}

/* Inside the guard. */
static __always_inline void pop(struct kontend_wait *wait, u64 end, bool urgent)
{
	WRITE_ONCE(wait->open_id, 0);
	raw_cpu_write(kontend_spin_top, wait - 1);
	wait->record.header.time = end;
	wait->record.wait_ns = spin_ns(wait, end);
	wait->record.spin_ns = wait->record.wait_ns;
	kontend_dispatch_end(wait, true, urgent);
}

void kontend_spin_end_now(struct kontend_wait *wait)
{
	unsigned long flags;
	u64 end;

	/* This context got in when the wait began, so it gets in now. */
	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	end = kontend_clock_read();
	wait->outer->nested += kontend_clock_sub(end, wait->start);
	pop(wait, end, true);
	kontend_guard_leave(flags);
}

/* Inside the guard. */
static __always_inline void settle(struct spin_stack *stack)
{
	struct kontend_wait *wait = &stack->waits[OUTERMOST];

	if (!wait->acquired)
		return;
	raw_write_seqcount_begin(&stack->settling);
	pop(wait, wait->acquired, false);
	/* It must never look open again; pairs with the second barrier in still_open(). */
	smp_wmb();
	WRITE_ONCE(wait->acquired, 0);
	raw_write_seqcount_end(&stack->settling);
}

static void settle_guarded(void *unused)
{
	settle(raw_cpu_ptr(stacks));
}

static void settle_here(void *unused)
{
	kontend_guard_call_here(settle_guarded, NULL);
}

static bool owes_listeners(int cpu, void *unused)
{
	const struct kontend_wait *wait = &per_cpu_ptr(stacks, cpu)->waits[OUTERMOST];

	return READ_ONCE(wait->acquired) && READ_ONCE(wait->listeners);
}

/* Bring every spin that has ended to its listeners. Other CPUs are left in peace. */
void kontend_spins_settle(void)
{
	on_each_cpu_cond(owes_listeners, settle_here, NULL, true);
}

/* On @cpu, which is no longer active and so leaves nothing more to settle. */
static int cpu_leaves(unsigned int cpu)
{
	settle_here(NULL);
	return 0;
}

/*
 * Add @cpu's share of one type's totals, with the spin that it has yet to settle, so
 * that a sum neither lags nor goes back. Any context; it disturbs no CPU.
 */
void kontend_spins_add_totals(unsigned int cpu, struct kontend_totals *totals)
{
	const struct kontend_type_totals *share = kontend_totals_of(cpu, totals->type);
	const struct spin_stack *stack = per_cpu_ptr(stacks, cpu);
	const struct kontend_wait *wait = &stack->waits[OUTERMOST];
	unsigned int seq, bucket, last_bucket;
	u64 end, last_ns, last_count;
	bool owed;

	/* An NMI cannot wait for the writer that it, or its like, may have stopped. */
	do {
		seq = raw_seqcount_begin(&stack->settling);
		/* Pairs with the release in kontend_spin_end(). */
		end = smp_load_acquire(&wait->acquired);
		owed = end && READ_ONCE(wait->totals_row) == totals->type;
		/* If the slot is being reused, the count has moved and we go round again. */
		last_ns = owed ? data_race(spin_ns(wait, end)) : 0;
		last_bucket = kontend_bucket(last_ns);
		last_count = READ_ONCE(share->buckets[last_bucket]) + owed;
		last_ns += READ_ONCE(share->wait_ns);
	} while (read_seqcount_retry(&stack->settling, seq) && !in_nmi());

	totals->wait_ns += last_ns;
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->buckets[bucket] +=
			bucket == last_bucket ? last_count : READ_ONCE(share->buckets[bucket]);
}

/* Each attachment starts afresh: waits that were open at the last detach never ended. */
int kontend_spins_alloc(void)
{
	unsigned int cpu;
	int state;

	stacks = alloc_percpu(struct spin_stack);
	if (!stacks)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		seqcount_init(&per_cpu_ptr(stacks, cpu)->settling);
		per_cpu(kontend_spin_top, cpu) = &per_cpu_ptr(stacks, cpu)->waits[BASE];
		per_cpu(kontend_hooked_lock, cpu) = NULL;
		per_cpu(kontend_last_wait_id, cpu) |= cpu;
	}
	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kontend:online", NULL, cpu_leaves);
	if (state < 0) {
		free_percpu(stacks);
		return state;
	}
	hotplug_state = state;
	return 0;
}

void kontend_spins_free(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	free_percpu(stacks);
}

/* For scans, which check that it is open. */
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level)
{
	return &per_cpu_ptr(stacks, cpu)->waits[OUTERMOST + level];
}

/* An rwlock's waiters queue on a spinlock inside it, which is part of the same wait. */
static bool inside_rwlock(const struct kontend_wait *outer, const void *lock)
{
	return outer->record.key.type != KONTEND_LOCK_SPINLOCK &&
	       (unsigned long)lock - outer->record.key.lock < sizeof(arch_rwlock_t);
}

/* The slot for a new spin, or NULL if it is not to be timed. Inside the guard. */
static __always_inline struct kontend_wait *push(struct spin_stack *stack, const void *lock)
{
	struct kontend_wait *top = raw_cpu_read(kontend_spin_top), *wait = top + 1;
	struct kontend_wait *outer = top;

	if (likely(top == &stack->waits[BASE])) {
		outer = kontend_pending_find(current) ?: top;
	} else if (inside_rwlock(top, lock)) {
		return NULL;
	} else if (top == &stack->waits[KONTEND_MAX_SPINS]) {
		kontend_miss();
		return NULL;
	}

	/* A wait around this one needs its length before ending, perhaps on another CPU. */
	wait->urgent = outer != &stack->waits[BASE] || !cpu_active(raw_smp_processor_id());
	wait->outer = outer;
	raw_cpu_write(kontend_spin_top, wait);
	return wait;
}

static __always_inline struct kontend_wait *begin(const void *lock, unsigned int type,
						  const struct kontend_origin *origin,
						  unsigned long slots, unsigned int totals_row)
{
	struct spin_stack *stack = raw_cpu_ptr(stacks);
	struct kontend_wait *wait;
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags))) {
		kontend_miss();
		return NULL;
	}
	settle(stack);
	wait = push(stack, lock);
	if (likely(wait)) {
		wait->totals_row = totals_row;
		kontend_wait_open(wait, lock, type, origin, slots);
	}
	kontend_guard_leave(flags);
	return wait;
}

static noinline struct kontend_wait *begin_trial(const struct kontend_origin *origin)
{
	if (kontend_trial.is_timed)
		return begin(&kontend_trial.lock, KONTEND_LOCK_SPINLOCK, origin,
			     kontend_trial.slots & kontend_dispatch_slots(KONTEND_LOCK_SPINLOCK),
			     KONTEND_TOTALS_UNREAD_ROW);

	if (raw_cpu_read(kontend_hooked_lock) != &kontend_trial.lock)
		kontend_trial.seen |= KONTEND_SEEN_BY_TRACEPOINT;
	/* A probe that traps makes every wait look like an NMI's, and is no use. */
	else if (kontend_in_thread())
		kontend_trial.seen |= KONTEND_SEEN_BY_HOOK;
	return NULL;
}

/* Preemption is off until the spin ends. Returns NULL if it is not being timed. */
struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					struct kontend_origin origin)
{
	if (unlikely(lock == &kontend_trial.lock))
		return begin_trial(&origin);
	return begin(lock, type, &origin, kontend_dispatch_slots(type), type);
}
