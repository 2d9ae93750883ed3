/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sleeper table holds open sleeping waits, since they can end on another CPU. It is a hash
 * table by task, with linear probing. Only a task itself, or an interrupt on top of it, writes to
 * that task's slots, unless it has abandoned them (abandoned.h).
 *
 * A task's traced waits and its sleep start their search at one slot, so that one look rules out
 * both. They are found apart, since each has an owner of its own.
 */
#ifndef KONTEND_SLEEPER_TABLE_H
#define KONTEND_SLEEPER_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "wait.h"

struct kontend_sleeper_slot {
	unsigned long owner; /* the task whose wait is in this slot, with flags; or 0 */
	atomic_t nr_hashed_here; /* waits whose search starts here; if 0, it ends at once */
	atomic_t last_step; /* no such wait was ever placed farther away */
};

#define KONTEND_SLEEP_OWNER 2UL

extern struct kontend_sleeper_slot *kontend_sleeper_slots;
extern struct kontend_wait *kontend_sleeper_waits; /* one for each slot */
extern unsigned int kontend_sleeper_shift;

int kontend_sleepers_init(void);
int kontend_sleepers_alloc(void);
void kontend_sleepers_free(void);
unsigned int kontend_sleepers_capacity(void);
void kontend_sleepers_sweep(bool missed);

struct kontend_wait *kontend_sleepers_search(unsigned long owner);
struct kontend_wait *kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer);
void kontend_sleepers_pop(struct kontend_wait *wait);
unsigned int kontend_sleepers_next_used(unsigned int slot);
const struct kontend_wait *kontend_sleepers_at(unsigned int slot);
struct kontend_wait *kontend_sleepers_sleep_at(unsigned int slot);

static __always_inline unsigned long kontend_sleepers_home(unsigned long task)
{
	return task * GOLDEN_RATIO_64 >> kontend_sleeper_shift;
}

/* If this is false, @task has neither a traced wait nor a sleep. */
static __always_inline bool kontend_sleepers_may_have(const struct task_struct *task)
{
	unsigned long home = kontend_sleepers_home((unsigned long)task);

	return unlikely(atomic_read(&kontend_sleeper_slots[home].nr_hashed_here));
}

/* @flag is a constant. Most waits are in their home slot, and cannot have been abandoned. */
static __always_inline struct kontend_wait *__kontend_sleepers_find(const struct task_struct *task,
								    unsigned long flag)
{
	unsigned long home = kontend_sleepers_home((unsigned long)task);
	const struct kontend_sleeper_slot *slot = &kontend_sleeper_slots[home];
	unsigned long owner = (unsigned long)task | flag;

	if (likely(!atomic_read(&slot->nr_hashed_here)))
		return NULL;
	if (READ_ONCE(slot->owner) != owner)
		return atomic_read(&slot->last_step) ? kontend_sleepers_search(owner) : NULL;
	if (flag || likely(!READ_ONCE(kontend_sleeper_waits[home].unqueued_mark)))
		return &kontend_sleeper_waits[home];
	return kontend_sleepers_search(owner);
}

/* @task's innermost traced wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_sleepers_find(const struct task_struct *task)
{
	return __kontend_sleepers_find(task, 0);
}

/* The same for its sleep, which need not be open. */
static __always_inline struct kontend_wait *
kontend_sleepers_find_sleep(const struct task_struct *task)
{
	return __kontend_sleepers_find(task, KONTEND_SLEEP_OWNER);
}

#endif
