// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "sleeper_table.h"

#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>

#include "abandoned.h"
#include "blame/ledger.h"
#include "guard.h"

#define MAX_PROBES 64
#define MAX_SLOTS (1U << 20)

/* Set in the owner of a slot while another of that task's waits is nested in it. */
#define ENCLOSING 1UL

static unsigned int max_waiters = 8192;
module_param(max_waiters, uint, 0444);
MODULE_PARM_DESC(max_waiters, "Sleeping waits that can be timed at once, about 1.2 KiB each");

struct kontend_sleeper_slot *kontend_sleeper_slots __read_mostly;
unsigned int kontend_sleeper_shift __read_mostly;
static unsigned int bits __read_mostly;
struct kontend_wait *kontend_sleeper_waits __read_mostly;

int __init kontend_sleepers_init(void)
{
	if (max_waiters < 2 || max_waiters > MAX_SLOTS) {
		pr_err("max_waiters=%u: choose from 2 to %u\n", max_waiters, MAX_SLOTS);
		return -EINVAL;
	}
	bits = order_base_2(max_waiters);
	kontend_sleeper_shift = BITS_PER_LONG - bits;
	return 0;
}

unsigned int kontend_sleepers_capacity(void)
{
	return BIT(bits);
}

int kontend_sleepers_alloc(void)
{
	kontend_sleeper_slots = vzalloc(sizeof(*kontend_sleeper_slots) << bits);
	kontend_sleeper_waits = vzalloc(sizeof(*kontend_sleeper_waits) << bits);
	if (!kontend_sleeper_slots || !kontend_sleeper_waits) {
		vfree(kontend_sleeper_waits);
		vfree(kontend_sleeper_slots);
		return -ENOMEM;
	}
	return 0;
}

/* No hook is running. The ledgers outlast this table for as long as a disabled recorder blames. */
void kontend_sleepers_free(void)
{
	unsigned int slot;

	for (slot = 0; slot < kontend_sleepers_capacity(); slot++) {
		if (kontend_sleeper_slots[slot].owner)
			kontend_ledger_forget(&kontend_sleeper_waits[slot]);
	}
	vfree(kontend_sleeper_waits);
	vfree(kontend_sleeper_slots);
}

static unsigned int home_of(unsigned long owner)
{
	return kontend_sleepers_home(owner & ~KONTEND_SLEEP_OWNER);
}

static unsigned int probe(unsigned int home, unsigned int step)
{
	return (home + step) & (BIT(bits) - 1);
}

struct kontend_wait *kontend_sleepers_search(unsigned long owner)
{
	unsigned int home = home_of(owner);
	unsigned int step, last = atomic_read(&kontend_sleeper_slots[home].last_step);

	for (step = 0; step <= last; step++) {
		if (READ_ONCE(kontend_sleeper_slots[probe(home, step)].owner) == owner &&
		    !kontend_wait_is_abandoned(&kontend_sleeper_waits[probe(home, step)]))
			return &kontend_sleeper_waits[probe(home, step)];
	}
	return NULL;
}

static void add_to_home(struct kontend_sleeper_slot *home, int step)
{
	int last = atomic_read(&home->last_step);

	while (last < step && !atomic_try_cmpxchg(&home->last_step, &last, step))
		cpu_relax();
	atomic_inc(&home->nr_hashed_here);
}

/*
 * Claim a slot for @owner, which is the current task or its sleep. The wait is nested in @outer
 * if that is set. Returns NULL if no slot is free.
 */
struct kontend_wait *kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer)
{
	unsigned int home = home_of(owner);
	unsigned int step;

	for (step = 0; step < MAX_PROBES; step++) {
		unsigned int slot = probe(home, step);

		/* Fully ordered; pairs with the release in kontend_sleepers_pop(). */
		if (READ_ONCE(kontend_sleeper_slots[slot].owner) ||
		    cmpxchg(&kontend_sleeper_slots[slot].owner, 0, owner))
			continue;
		WRITE_ONCE(kontend_sleeper_waits[slot].unqueued_mark, 0);
		add_to_home(&kontend_sleeper_slots[home], step);
		if (outer)
			WRITE_ONCE(kontend_sleeper_slots[outer - kontend_sleeper_waits].owner,
				   owner | ENCLOSING);
		kontend_sleeper_waits[slot].outer = outer;
		return &kontend_sleeper_waits[slot];
	}
	return NULL;
}

void kontend_sleepers_pop(struct kontend_wait *wait)
{
	unsigned long owner = READ_ONCE(kontend_sleeper_slots[wait - kontend_sleeper_waits].owner);

	if (wait->outer)
		WRITE_ONCE(kontend_sleeper_slots[wait->outer - kontend_sleeper_waits].owner, owner);
	atomic_dec(&kontend_sleeper_slots[home_of(owner)].nr_hashed_here);
	/* We are done with the slot; pairs with the cmpxchg() of whoever claims it next. */
	smp_store_release(&kontend_sleeper_slots[wait - kontend_sleeper_waits].owner, 0);
}

/* Returns the wait in @slot to a scan, if it is some task's innermost traced wait just now. */
const struct kontend_wait *kontend_sleepers_at(unsigned int slot)
{
	unsigned long owner = READ_ONCE(kontend_sleeper_slots[slot].owner);

	if (!owner || (owner & (ENCLOSING | KONTEND_SLEEP_OWNER)))
		return NULL;
	return kontend_wait_is_abandoned(&kontend_sleeper_waits[slot]) ?
		       NULL :
		       &kontend_sleeper_waits[slot];
}

/* The same if it is some task's sleep. */
struct kontend_wait *kontend_sleepers_sleep_at(unsigned int slot)
{
	unsigned long owner = READ_ONCE(kontend_sleeper_slots[slot].owner);

	return owner & KONTEND_SLEEP_OWNER ? &kontend_sleeper_waits[slot] : NULL;
}

/* Returns the first slot from @slot on that is in use; else at least the capacity. */
unsigned int kontend_sleepers_next_used(unsigned int slot)
{
	const struct kontend_sleeper_slot *slots = kontend_sleeper_slots;
	unsigned int capacity = kontend_sleepers_capacity();

	while (slot < capacity && !READ_ONCE(slots[slot].owner))
		slot++;
	return slot;
}

#define for_each_used_slot(slot)                                                       \
	for (slot = kontend_sleepers_next_used(0); slot < kontend_sleepers_capacity(); \
	     slot = kontend_sleepers_next_used(slot + 1))

/* Returns the id of the wait in @slot, which is in use, if that looks abandoned; or else 0. */
static u64 abandoned_id(unsigned int slot)
{
	const struct kontend_wait *wait = &kontend_sleeper_waits[slot];
	/* Pairs with the release in kontend_wait_open(). */
	u64 id = smp_load_acquire(&wait->open_id);

	return id && kontend_wait_is_abandoned(wait) && kontend_wait_still_open(wait, id) ? id : 0;
}

/* Free the slots of abandoned waits, which count as @missed. The caller serialises sweeps. */
void kontend_sleepers_sweep(bool missed)
{
	unsigned int slot;
	bool found = false;
	u64 id;

	for_each_used_slot(slot) {
		id = abandoned_id(slot);
		if (id) {
			WRITE_ONCE(kontend_sleeper_waits[slot].swept_id, id);
			found = true;
		}
	}
	if (!found)
		return;

	/* A task that found its wait before this is done with it afterwards, and cannot find it. */
	synchronize_rcu();
	for_each_used_slot(slot) {
		id = abandoned_id(slot);
		if (!id || id != kontend_sleeper_waits[slot].swept_id)
			continue;
		WRITE_ONCE(kontend_sleeper_waits[slot].open_id, 0);
		kontend_ledger_forget(&kontend_sleeper_waits[slot]);
		/* The mark goes on hiding the wait, until the slot's next user clears it. */
		kontend_sleepers_pop(&kontend_sleeper_waits[slot]);
		if (missed)
			kontend_miss();
	}
}
