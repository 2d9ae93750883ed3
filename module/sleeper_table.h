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
	struct kontend_wait *wait; /* this never changes */
	atomic_t nr_displaced; /* waits whose search starts here, and that are in other slots */
	atomic_t last_step; /* no such wait was ever placed farther away */
} __aligned(32);

/* The flags of a slot's owner. */
#define KONTEND_ENCLOSING_OWNER 1UL /* another of that task's waits is nested in this one */
#define KONTEND_SLEEP_OWNER 2UL
#define KONTEND_UNQUEUED_OWNER 4UL /* the wait has an unqueued_mark */
#define KONTEND_OWNER_FLAGS 7UL

extern struct kontend_sleeper_slot *kontend_sleeper_slots;
extern unsigned long kontend_sleeper_mask; /* of a slot's offset */

int kontend_sleepers_init(void);
int kontend_sleepers_alloc(void);
void kontend_sleepers_free(void);
unsigned int kontend_sleepers_capacity(void);
void kontend_sleepers_sweep(bool missed);

struct kontend_wait *kontend_sleepers_search(unsigned long owner, unsigned long ignored);
struct kontend_wait *__kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer);
void __kontend_sleepers_pop(struct kontend_wait *wait);
unsigned int kontend_sleepers_next_used(unsigned int slot);
const struct kontend_wait *kontend_sleepers_at(unsigned int slot);
struct kontend_wait *kontend_sleepers_sleep_at(unsigned int slot);

/* The hash is an offset in bytes, which saves the hooks a shift for each task. */
static __always_inline struct kontend_sleeper_slot *
kontend_sleepers_home(const struct task_struct *task)
{
	return (void *)kontend_sleeper_slots +
	       (((unsigned long)task * GOLDEN_RATIO_32 >> 20) & kontend_sleeper_mask);
}

/* If this is false, @task has neither a traced wait nor a sleep. */
static __always_inline bool kontend_sleepers_may_have(const struct task_struct *task)
{
	const struct kontend_sleeper_slot *slot = kontend_sleepers_home(task);

	return (READ_ONCE(slot->owner) & ~KONTEND_OWNER_FLAGS) == (unsigned long)task ||
	       unlikely(atomic_read(&slot->nr_displaced));
}

/* If this is false, @task has no sleep. */
static __always_inline bool kontend_sleepers_may_have_sleep(const struct task_struct *task)
{
	const struct kontend_sleeper_slot *slot = kontend_sleepers_home(task);

	return READ_ONCE(slot->owner) == (unsigned long)task + KONTEND_SLEEP_OWNER ||
	       unlikely(atomic_read(&slot->nr_displaced));
}

/* If this is true, @task has a traced wait that is not unqueued. */
static __always_inline bool kontend_sleepers_has_traced(const struct task_struct *task)
{
	return READ_ONCE(kontend_sleepers_home(task)->owner) == (unsigned long)task;
}

/* The @flag and the @ignored flags are constants. Most waits are in their home slot. */
static __always_inline struct kontend_wait *
__kontend_sleepers_find(const struct task_struct *task, unsigned long flag, unsigned long ignored)
{
	const struct kontend_sleeper_slot *slot = kontend_sleepers_home(task);
	unsigned long owner = (unsigned long)task + flag, found = READ_ONCE(slot->owner);

	if (found == owner)
		return kontend_not_null(slot->wait);
	if (likely((found & ~ignored) != owner && !atomic_read(&slot->nr_displaced)))
		return NULL;
	return kontend_sleepers_search(owner, ignored);
}

/* @task's innermost traced wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_sleepers_find(const struct task_struct *task)
{
	return __kontend_sleepers_find(task, 0, KONTEND_UNQUEUED_OWNER);
}

/* The same, but never an unqueued wait. */
static __always_inline struct kontend_wait *
kontend_sleepers_find_queued(const struct task_struct *task)
{
	return __kontend_sleepers_find(task, 0, 0);
}

/* The same for its sleep, which need not be open. */
static __always_inline struct kontend_wait *
kontend_sleepers_find_sleep(const struct task_struct *task)
{
	return __kontend_sleepers_find(task, KONTEND_SLEEP_OWNER, 0);
}

/* Returns the wait of @slot if @owner has got that, or else NULL. */
static __always_inline struct kontend_wait *
kontend_sleepers_claim(struct kontend_sleeper_slot *slot, unsigned long owner)
{
	struct kontend_wait *wait = kontend_not_null(slot->wait);
	unsigned long none = 0;

	/* Fully ordered; pairs with the release in kontend_sleepers_pop(). */
	if (unlikely(!try_cmpxchg(&slot->owner, &none, owner)))
		return NULL;
	return wait;
}

/*
 * Claim a slot for the current @task, or with @flag for its sleep. The wait is nested in @outer if
 * that is set. Returns NULL if no slot is free.
 */
static __always_inline struct kontend_wait *kontend_sleepers_push(const struct task_struct *task,
								  unsigned long flag,
								  struct kontend_wait *outer)
{
	unsigned long owner = (unsigned long)task + flag;
	struct kontend_wait *wait = NULL;

	if (likely(!outer))
		wait = kontend_sleepers_claim(kontend_sleepers_home(task), owner);
	return likely(wait) ? wait : __kontend_sleepers_push(owner, outer);
}

static __always_inline void kontend_sleepers_pop(struct kontend_wait *wait)
{
	if (unlikely(wait->is_unusual))
		__kontend_sleepers_pop(wait);
	/* We are done with the slot; pairs with the cmpxchg() of whoever claims it next. */
	smp_store_release(&wait->slot->owner, 0);
}

#endif
