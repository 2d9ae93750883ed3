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
extern unsigned int kontend_sleeper_shift;

int kontend_sleepers_init(void);
int kontend_sleepers_alloc(void);
void kontend_sleepers_free(void);
unsigned int kontend_sleepers_capacity(void);
void kontend_sleepers_sweep(bool missed);

struct kontend_wait *kontend_sleepers_search(unsigned long owner);
struct kontend_wait *kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer);
void kontend_sleepers_pop(struct kontend_wait *wait);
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

/* @task's innermost traced wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_sleepers_find(const struct task_struct *task)
{
	return kontend_sleepers_may_have(task) ? kontend_sleepers_search((unsigned long)task) :
						 NULL;
}

/* The same for its sleep, which need not be open. */
static __always_inline struct kontend_wait *
kontend_sleepers_find_sleep(const struct task_struct *task)
{
	if (!kontend_sleepers_may_have(task))
		return NULL;
	return kontend_sleepers_search((unsigned long)task | KONTEND_SLEEP_OWNER);
}

#endif
