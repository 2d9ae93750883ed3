// SPDX-License-Identifier: GPL-2.0-only
#include "timing/spin.h"

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/seqlock.h>

#include "blame/spinners.h"
#include "sleeper_table.h"
#include "timing/pairing.h"

struct spin_stack {
	/* The base is no wait. The outermost spins add their time to it, and nobody reads that. */
	struct kontend_wait waits[1 + KONTEND_MAX_SPINS];
	seqcount_t settling;
};

#define BASE 0
#define OUTERMOST 1 /* the only one that can be left to settle */

static struct spin_stack __percpu *stacks __read_mostly;
static enum cpuhp_state hotplug_state;

DEFINE_PER_CPU(struct kontend_wait *, kontend_spin_top);

static __always_inline u64 spin_ns(const struct kontend_wait *wait, u64 end)
{
	return kontend_clock_to_ns(kontend_clock_sub(end, wait->start + wait->nested));
}

/* Runs inside the guard. The flags are those of kontend_dispatch_end(). */
static __always_inline void pop(struct kontend_wait *wait, u64 end, bool is_spin, bool commit_now)
{
	WRITE_ONCE(wait->open_id, 0);
	raw_cpu_write(kontend_spin_top, wait - 1);
	wait->record.header.time = end;
	wait->record.wait_ns = spin_ns(wait, end);
	wait->record.spin_ns = wait->record.wait_ns;
	kontend_wait_count(wait, is_spin, commit_now);
	kontend_spinners_tally(wait);
}

/* A spin that has a holder is counted as other waits are, since its prepared row has none. */
static noinline void pop_watched(struct kontend_wait *wait, u64 end)
{
	kontend_spinners_end(wait);
	kontend_wait_blame(wait, end);
	wait->claim.joined = 0;
	wait->claim.spins = false;
	pop(wait, end, false, true);
}

void kontend_spin_end_now(struct kontend_wait *wait)
{
	unsigned long flags;
	u64 end;

	/* This context entered the guard when the wait began, so this cannot fail. */
	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	end = kontend_clock_read();
	wait->outer->nested += kontend_clock_sub(end, wait->start);
	if (unlikely(wait->claim.spins))
		pop_watched(wait, end);
	else
		pop(wait, end, true, true);
	kontend_guard_leave(flags);
}

/* Runs inside the guard. */
static __always_inline void settle(struct spin_stack *stack)
{
	struct kontend_wait *wait = &stack->waits[OUTERMOST];

	if (!wait->acquired)
		return;
	raw_write_seqcount_begin(&stack->settling);
	pop(wait, wait->acquired, true, false);
	/* The wait must never look open again; pairs with kontend_wait_still_open(). */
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

static bool has_unsettled_spin(int cpu, void *unused)
{
	const struct kontend_wait *wait = &per_cpu_ptr(stacks, cpu)->waits[OUTERMOST];

	return READ_ONCE(wait->acquired) && READ_ONCE(wait->recorders);
}

/* Give every spin that has ended to its recorders. Only CPUs that have one are interrupted. */
void kontend_spins_settle(void)
{
	on_each_cpu_cond(has_unsettled_spin, settle_here, NULL, true);
}

/* This runs on @cpu. It is no longer active, so its later spins are counted as they end. */
static int cpu_leaves(unsigned int cpu)
{
	settle_here(NULL);
	return 0;
}

/*
 * The next three functions let any context read @cpu's totals together with the spin that is
 * not in them yet, as a seqcount's reader does. They disturb no CPU.
 */
unsigned int kontend_spins_read_begin(unsigned int cpu)
{
	return raw_seqcount_begin(&per_cpu_ptr(stacks, cpu)->settling);
}

/* Has @cpu yet to settle a spin of @type? If so, this sets *@wait_ns to its length. */
bool kontend_spins_read_unsettled(unsigned int cpu, unsigned int type, u64 *wait_ns)
{
	const struct kontend_wait *wait = &per_cpu_ptr(stacks, cpu)->waits[OUTERMOST];
	/* Pairs with the release in kontend_spin_end(). */
	u64 end = smp_load_acquire(&wait->acquired);

	if (!end || READ_ONCE(wait->totals_index) != type)
		return false;
	/* If a new spin is reusing @wait, the seqcount has moved and the caller retries. */
	*wait_ns = data_race(spin_ns(wait, end));
	return true;
}

bool kontend_spins_read_retry(unsigned int cpu, unsigned int seq)
{
	/* An NMI never retries: an NMI may have stopped the writer, which then cannot finish. */
	return read_seqcount_retry(&per_cpu_ptr(stacks, cpu)->settling, seq) && !in_nmi();
}

static void empty_stacks(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct spin_stack *stack = per_cpu_ptr(stacks, cpu);

		memset(stack->waits, 0, sizeof(stack->waits));
		seqcount_init(&stack->settling);
		per_cpu(kontend_spin_top, cpu) = &stack->waits[BASE];
	}
}

/* Forget the spins that a detached hook left open. No source may be attached. */
void kontend_spins_reset(void)
{
	/* This keeps cpu_leaves() out. */
	cpus_read_lock();
	empty_stacks();
	cpus_read_unlock();
}

int kontend_spins_alloc(void)
{
	int state;

	stacks = alloc_percpu(struct spin_stack);
	if (!stacks)
		return -ENOMEM;
	empty_stacks();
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

/* Returns an entry of @cpu's stack to a scan, which must check that the wait is open. */
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level)
{
	return &per_cpu_ptr(stacks, cpu)->waits[OUTERMOST + level];
}

/* An rwlock's waiters queue on a spinlock inside it, which is part of the same wait. */
static bool inside_rwlock(const struct kontend_wait *outer, const void *lock)
{
	unsigned int type = outer->record.key.type;

	return (type == KONTEND_LOCK_RWLOCK_READ || type == KONTEND_LOCK_RWLOCK_WRITE) &&
	       (unsigned long)lock - outer->record.key.lock < sizeof(arch_rwlock_t);
}

/* Returns the entry for a new spin, or NULL if it is not to be timed. Runs inside the guard. */
static __always_inline struct kontend_wait *push(struct spin_stack *stack, const void *lock)
{
	struct kontend_wait *top = raw_cpu_read(kontend_spin_top), *wait = top + 1;
	struct kontend_wait *outer = top;

	if (likely(top == &stack->waits[BASE])) {
		outer = kontend_sleepers_find(current) ?: top;
	} else if (inside_rwlock(top, lock)) {
		return NULL;
	} else if (top == &stack->waits[KONTEND_MAX_SPINS]) {
		kontend_miss();
		return NULL;
	}

	/*
	 * An outer wait needs this one's length before it ends, perhaps on another CPU. A CPU that
	 * is going offline cannot settle anything later.
	 */
	wait->commit_now = outer != &stack->waits[BASE] || !cpu_active(raw_smp_processor_id());
	if (kontend_guard_lends()) {
		/* Its end would need the guard, for which an NMI cannot wait. */
		if (in_nmi()) {
			kontend_miss();
			return NULL;
		}
		/* No reader may interrupt this CPU to have the spin settled. */
		wait->commit_now = true;
	}
	wait->outer = outer;
	raw_cpu_write(kontend_spin_top, wait);
	return wait;
}

static __always_inline struct kontend_wait *begin(const void *lock, unsigned int type,
						  const struct kontend_origin *origin,
						  unsigned long recorders,
						  unsigned int totals_index)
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
		wait->totals_index = totals_index;
		kontend_wait_open(wait, lock, type, origin, recorders);
		kontend_spinners_join(wait);
	}
	kontend_guard_leave(flags);
	return wait;
}

/* Begin a spin. Preemption stays off until it ends. Returns NULL if it is not being timed. */
struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					struct kontend_origin origin)
{
	return begin(lock, type, &origin, kontend_dispatch_recorders(type), type);
}

/* Begin a spinlock wait that is in no totals, and that only @recorders can get. */
struct kontend_wait *kontend_spin_begin_uncounted(const void *lock, struct kontend_origin origin,
						  unsigned long recorders)
{
	return begin(lock, KONTEND_LOCK_SPINLOCK, &origin,
		     recorders & kontend_dispatch_recorders(KONTEND_LOCK_SPINLOCK),
		     KONTEND_TOTALS_DISCARD);
}
