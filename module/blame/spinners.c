// SPDX-License-Identifier: GPL-2.0-only
#include "blame/spinners.h"

#include <linux/hash.h>

#include "blame/credit.h"
#include "blame/holder_stack.h"
#include "guard.h"
#include "recorder/dispatch.h"
#include "recorder/holds.h"

struct kontend_watched kontend_watched __read_mostly;
DEFINE_PER_CPU(struct kontend_tally, kontend_tallies);

/* Each watched lock's latest spinner, which mostly gets it last. Its memory outlasts the watch. */
static struct {
	const struct kontend_wait *wait;
} ____cacheline_aligned latest[KONTEND_WATCHED_LOCKS];

/* Watch @lock in @slot, which is empty. */
void kontend_spinners_watch(unsigned int slot, unsigned long lock)
{
	WRITE_ONCE(latest[slot].wait, NULL);
	/* Pairs with the smp_rmb() in count_hold(). */
	smp_store_release(&kontend_watched.locks[slot], lock);
}

/* Locks that have one slot cancel each other's time. They meet others in the next window. */
void __kontend_spinners_tally(const struct kontend_wait *wait)
{
	struct kontend_tally *tally = raw_cpu_ptr(&kontend_tallies);
	unsigned long window = READ_ONCE(kontend_watched.window), lock = wait->record.key.lock;
	struct kontend_tallied_lock *slot;
	u64 ns = wait->record.spin_ns;

	if (!(wait->recorders & kontend_dispatch_blamers()))
		return;
	if (unlikely(tally->window != window)) {
		memset(tally->locks, 0, sizeof(tally->locks));
		WRITE_ONCE(tally->window, window);
	}
	slot = &tally->locks[hash_long(lock * (2 * window + 1), KONTEND_TALLY_BITS)];
	if (slot->lock == lock)
		slot->spin_ns += ns;
	else if (slot->spin_ns >= ns)
		slot->spin_ns -= ns;
	else
		*slot = (struct kontend_tallied_lock){ lock, ns - slot->spin_ns,
						       wait->record.key.type };
}

void __kontend_spinners_join(struct kontend_wait *wait)
{
	int slot = kontend_watched_slot(wait->record.key.lock);

	if (slot < 0 || !(wait->recorders & kontend_dispatch_blamers()))
		return;
	WRITE_ONCE(latest[slot].wait, wait);
	kontend_ledger_join_spinners(wait, wait->start);
	/* The ledger will soon have moved on, so the wait cannot be settled later. */
	wait->commit_now = true;
}

/* Make @wait one that has joined no ledger. */
void kontend_spinners_quit(struct kontend_wait *wait)
{
	kontend_ledger_forget(wait);
	wait->claim.joined = 0;
	wait->claim.spins = false;
}

/* An interrupt is no thread, and goes by its context. */
static void describe_holder(struct kontend_task *task)
{
	static const struct kontend_task interrupts[] = {
		[KONTEND_CONTEXT_SOFTIRQ] = { .comm = "[softirq]" },
		[KONTEND_CONTEXT_HARDIRQ] = { .comm = "[hardirq]" },
		[KONTEND_CONTEXT_NMI] = { .comm = "[nmi]" },
	};

	if (kontend_in_thread())
		kontend_task_describe(task, current);
	else
		*task = interrupts[interrupt_context_level()];
}

static void count_hold(unsigned long lock, const struct kontend_holder *holder,
		       struct kontend_hold hold)
{
	int slot = kontend_watched_slot(lock);
	const struct kontend_wait *wait;
	u64 id;

	/* Pairs with the release in kontend_spinners_watch(). */
	smp_rmb();
	wait = slot < 0 ? NULL : READ_ONCE(latest[slot].wait);
	/* A hold that has sleepers too is counted as it wakes one. */
	if (!wait || kontend_ledger_find(lock))
		return;
	/* Pairs with the release in kontend_wait_open(). */
	id = smp_load_acquire(&wait->open_id);
	/* If that spinner has gone, an id that no wait has makes this a dropped hold. */
	if (!id || READ_ONCE(wait->record.key.lock) != lock)
		id = U64_MAX;
	kontend_dispatch_hold(wait, id, holder, hold);
}

/* The stack cannot wait until after the unlock: the next holder needs its id at once. */
static void credit(unsigned long lock, const struct kontend_release *release,
		   const struct kontend_origin *origin)
{
	/* Nobody spins behind a holder that is off its CPU. */
	struct kontend_holder holder = { .state = KONTEND_HOLDER_RUNNING };

	describe_holder(&holder.task);
	holder.stack_id = kontend_holder_stack_save(
		origin, lock, true, kontend_clock_sub(kontend_clock_read(), release->since));
	count_hold(lock, &holder, kontend_credit_holder(release, &holder, kontend_clock_read()));
	raw_cpu_inc(kontend_tallies.releases);
}

/* The frame @origin is about to let go of the watched @lock. This is safe in any context. */
void kontend_spinners_release(unsigned long lock, const struct kontend_origin *origin)
{
	struct kontend_release release;
	unsigned long flags;

	if (unlikely(!rcu_is_watching() || !kontend_guard_enter(&flags)))
		return;
	if (cpu_online(raw_smp_processor_id()) && kontend_dispatch_blamers() &&
	    kontend_credit_begin_spinners(&release, lock))
		credit(lock, &release, origin);
	kontend_guard_leave(flags);
}
