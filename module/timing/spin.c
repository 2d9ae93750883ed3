// SPDX-License-Identifier: GPL-2.0-only
#include "timing/spin.h"

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>

#include "timing/spin_stack.h"

struct kontend_spin_stack __percpu *kontend_spin_stacks __read_mostly;
static enum cpuhp_state hotplug_state;

DEFINE_PER_CPU(struct kontend_wait *, kontend_spin_top);

/* A spin that has a holder is counted as other waits are, since its prepared row has none. */
static noinline void pop_watched(struct kontend_wait *wait, u64 end)
{
	kontend_spinners_end(wait);
	kontend_wait_blame(wait, end);
	wait->claim.joined = 0;
	wait->claim.spins = false;
	kontend_spin_pop(wait, end, false, true);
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
		kontend_spin_pop(wait, end, true, true);
	kontend_guard_leave(flags);
}

static void settle_guarded(void *unused)
{
	kontend_spin_settle(raw_cpu_ptr(kontend_spin_stacks));
}

static void settle_here(void *unused)
{
	kontend_guard_call_here(settle_guarded, NULL);
}

static bool has_unsettled_spin(int cpu, void *unused)
{
	const struct kontend_wait *wait =
		&per_cpu_ptr(kontend_spin_stacks, cpu)->waits[KONTEND_OUTERMOST_SPIN];

	return READ_ONCE(wait->acquired) && READ_ONCE(wait->recorders);
}

/* Give every spin that has ended to its recorders. Only CPUs that have one are interrupted. */
void kontend_spins_settle(void)
{
	on_each_cpu_cond(has_unsettled_spin, settle_here, NULL, true);
}

/* This and the next run on @cpu. */
static int cpu_arrives(unsigned int cpu)
{
	WRITE_ONCE(per_cpu_ptr(kontend_spin_stacks, cpu)->commits_now, kontend_guard_is_lent(cpu));
	return 0;
}

static int cpu_leaves(unsigned int cpu)
{
	WRITE_ONCE(per_cpu_ptr(kontend_spin_stacks, cpu)->commits_now, true);
	settle_here(NULL);
	return 0;
}

/*
 * The next three functions let any context read @cpu's totals together with the spin that is
 * not in them yet, as a seqcount's reader does. They disturb no CPU.
 */
unsigned int kontend_spins_read_begin(unsigned int cpu)
{
	return raw_seqcount_begin(&per_cpu_ptr(kontend_spin_stacks, cpu)->settling);
}

/* Has @cpu yet to settle a spin of @type? If so, this sets *@wait_ns to its length. */
bool kontend_spins_read_unsettled(unsigned int cpu, unsigned int type, u64 *wait_ns)
{
	const struct kontend_wait *wait =
		&per_cpu_ptr(kontend_spin_stacks, cpu)->waits[KONTEND_OUTERMOST_SPIN];
	/* Pairs with the release in kontend_spin_end(). */
	u64 end = smp_load_acquire(&wait->acquired);

	if (!end || READ_ONCE(wait->totals_index) != type)
		return false;
	/* If a new spin is reusing @wait, the seqcount has moved and the caller retries. */
	*wait_ns = data_race(kontend_spin_ns(wait, end));
	return true;
}

bool kontend_spins_read_retry(unsigned int cpu, unsigned int seq)
{
	/* An NMI never retries: an NMI may have stopped the writer, which then cannot finish. */
	return read_seqcount_retry(&per_cpu_ptr(kontend_spin_stacks, cpu)->settling, seq) &&
	       !in_nmi();
}

static void empty_stacks(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct kontend_spin_stack *stack = per_cpu_ptr(kontend_spin_stacks, cpu);

		memset(stack->waits, 0, sizeof(stack->waits));
		seqcount_init(&stack->settling);
		stack->commits_now = !cpu_online(cpu) || kontend_guard_is_lent(cpu);
		per_cpu(kontend_spin_top, cpu) = &stack->waits[KONTEND_SPIN_BASE];
	}
}

/* Forget the spins that a detached hook left open. No source may be attached. */
void kontend_spins_reset(void)
{
	/* This keeps the hotplug callbacks out. */
	cpus_read_lock();
	empty_stacks();
	cpus_read_unlock();
}

int kontend_spins_alloc(void)
{
	int state;

	kontend_spin_stacks = alloc_percpu(struct kontend_spin_stack);
	if (!kontend_spin_stacks)
		return -ENOMEM;
	cpus_read_lock();
	empty_stacks();
	state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "kontend:online",
						     cpu_arrives, cpu_leaves);
	cpus_read_unlock();
	if (state < 0) {
		free_percpu(kontend_spin_stacks);
		return state;
	}
	hotplug_state = state;
	return 0;
}

void kontend_spins_free(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	free_percpu(kontend_spin_stacks);
}

/* Returns an entry of @cpu's stack to a scan, which must check that the wait is open. */
const struct kontend_wait *kontend_spin_at(unsigned int cpu, unsigned int level)
{
	return &per_cpu_ptr(kontend_spin_stacks, cpu)->waits[KONTEND_OUTERMOST_SPIN + level];
}

/* Begin a spin. Preemption stays off until it ends. Returns NULL if it is not being timed. */
struct kontend_wait *kontend_spin_begin(const void *lock, unsigned int type,
					struct kontend_origin origin)
{
	return __kontend_spin_begin(lock, type, origin, ULONG_MAX, type);
}

/* Begin a spinlock wait that is in no totals, and that only @recorders can get. */
struct kontend_wait *kontend_spin_begin_uncounted(const void *lock, struct kontend_origin origin,
						  unsigned long recorders)
{
	return __kontend_spin_begin(lock, KONTEND_LOCK_SPINLOCK, origin, recorders,
				    KONTEND_TOTALS_DISCARD);
}
