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
#define SLOT_BYTES sizeof(struct kontend_sleeper_slot)

static unsigned int max_waiters = 8192;
module_param(max_waiters, uint, 0444);
MODULE_PARM_DESC(max_waiters, "Sleeping waits that can be timed at once, about 1.6 KiB each");

struct kontend_sleeper_slot *kontend_sleeper_slots __read_mostly;
unsigned long kontend_sleeper_mask __read_mostly;
static struct kontend_wait *waits __read_mostly;

int __init kontend_sleepers_init(void)
{
	if (max_waiters < 2 || max_waiters > MAX_SLOTS) {
		pr_err("max_waiters=%u: choose from 2 to %u\n", max_waiters, MAX_SLOTS);
		return -EINVAL;
	}
	kontend_sleeper_mask = (BIT(order_base_2(max_waiters)) - 1) * SLOT_BYTES;
	return 0;
}

unsigned int kontend_sleepers_capacity(void)
{
	return kontend_sleeper_mask / SLOT_BYTES + 1;
}

int kontend_sleepers_alloc(void)
{
	size_t slot, capacity = kontend_sleepers_capacity();

	kontend_sleeper_slots = vzalloc(sizeof(*kontend_sleeper_slots) * capacity);
	waits = vzalloc(sizeof(*waits) * capacity);
	if (!kontend_sleeper_slots || !waits) {
		vfree(waits);
		vfree(kontend_sleeper_slots);
		return -ENOMEM;
	}
	for (slot = 0; slot < capacity; slot++) {
		kontend_sleeper_slots[slot].wait = &waits[slot];
		waits[slot].slot = &kontend_sleeper_slots[slot];
	}
	return 0;
}

/* No hook is running. The ledgers outlast this table for as long as a disabled recorder blames. */
void kontend_sleepers_free(void)
{
	unsigned int slot;

	for (slot = 0; slot < kontend_sleepers_capacity(); slot++) {
		if (kontend_sleeper_slots[slot].owner)
			kontend_ledger_forget(&waits[slot]);
	}
	vfree(waits);
	vfree(kontend_sleeper_slots);
}

static struct kontend_sleeper_slot *home_of(unsigned long owner)
{
	return kontend_sleepers_home((void *)(owner & ~KONTEND_OWNER_FLAGS));
}

static struct kontend_sleeper_slot *probe(const struct kontend_sleeper_slot *home,
					  unsigned int step)
{
	return &kontend_sleeper_slots[(home - kontend_sleeper_slots + step) &
				      (kontend_sleepers_capacity() - 1)];
}

/* Find the wait that has @owner, with or without the @ignored flags. */
struct kontend_wait *kontend_sleepers_search(unsigned long owner, unsigned long ignored)
{
	const struct kontend_sleeper_slot *home = home_of(owner);
	unsigned int step, last = atomic_read(&home->last_step);

	for (step = 0; step <= last; step++) {
		const struct kontend_sleeper_slot *slot = probe(home, step);

		if ((READ_ONCE(slot->owner) & ~ignored) != owner ||
		    kontend_wait_is_abandoned(slot->wait))
			continue;
		/* A sweep may have cleared the mark; pairs with __kontend_sleepers_pop(). */
		smp_rmb();
		if ((READ_ONCE(slot->owner) & ~ignored) == owner)
			return slot->wait;
	}
	return NULL;
}

static void displace(struct kontend_wait *wait, struct kontend_sleeper_slot *home, int step)
{
	int last = atomic_read(&home->last_step);

	while (last < step && !atomic_try_cmpxchg(&home->last_step, &last, step))
		cpu_relax();
	atomic_inc(&home->nr_displaced);
	wait->home = home;
}

struct kontend_wait *__kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer)
{
	struct kontend_sleeper_slot *home = home_of(owner);
	unsigned int step;

	for (step = 0; step < MAX_PROBES; step++) {
		struct kontend_sleeper_slot *slot = probe(home, step);
		struct kontend_wait *wait =
			READ_ONCE(slot->owner) ? NULL : kontend_sleepers_claim(slot, owner);

		if (!wait)
			continue;
		if (step)
			displace(wait, home, step);
		if (outer)
			WRITE_ONCE(outer->slot->owner, owner | KONTEND_ENCLOSING_OWNER);
		wait->outer = outer;
		wait->is_unusual = true;
		return wait;
	}
	return NULL;
}

void __kontend_sleepers_pop(struct kontend_wait *wait)
{
	if (wait->outer)
		WRITE_ONCE(wait->outer->slot->owner, READ_ONCE(wait->slot->owner));
	/* An abandoned wait must stay hidden without its mark, and this is no task's owner. */
	WRITE_ONCE(wait->slot->owner, KONTEND_ENCLOSING_OWNER);
	if (wait->home)
		atomic_dec(&wait->home->nr_displaced);
	wait->outer = NULL;
	wait->home = NULL;
	wait->is_unusual = false;
	/* Pairs with the barrier in kontend_sleepers_search(). */
	smp_store_release(&wait->unqueued_mark, 0);
}

/* Returns the wait in @slot to a scan, if it is some task's innermost traced wait just now. */
const struct kontend_wait *kontend_sleepers_at(unsigned int slot)
{
	unsigned long owner = READ_ONCE(kontend_sleeper_slots[slot].owner);

	if (!owner || (owner & (KONTEND_ENCLOSING_OWNER | KONTEND_SLEEP_OWNER)))
		return NULL;
	return kontend_wait_is_abandoned(&waits[slot]) ? NULL : &waits[slot];
}

/* The same if it is some task's sleep. */
struct kontend_wait *kontend_sleepers_sleep_at(unsigned int slot)
{
	unsigned long owner = READ_ONCE(kontend_sleeper_slots[slot].owner);

	return owner & KONTEND_SLEEP_OWNER ? &waits[slot] : NULL;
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
	const struct kontend_wait *wait = &waits[slot];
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
			WRITE_ONCE(waits[slot].swept_id, id);
			found = true;
		}
	}
	if (!found)
		return;

	/* A task that found its wait before this is done with it afterwards, and cannot find it. */
	synchronize_rcu();
	for_each_used_slot(slot) {
		id = abandoned_id(slot);
		if (!id || id != waits[slot].swept_id)
			continue;
		WRITE_ONCE(waits[slot].open_id, 0);
		kontend_ledger_forget(&waits[slot]);
		kontend_sleepers_pop(&waits[slot]);
		if (missed)
			kontend_miss();
	}
}
