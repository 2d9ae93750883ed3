/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sleeper table holds open sleeping waits, since they can end on another CPU. It is a hash
 * table by task, with linear probing. Only a task itself, or an interrupt on top of it, writes to
 * that task's slots.
 */
#ifndef KONTEND_SLEEPER_TABLE_H
#define KONTEND_SLEEPER_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "wait.h"

struct kontend_sleeper_slot {
	unsigned long owner; /* the task whose wait is in this slot, or 0 */
	atomic_t nr_hashed_here; /* waits whose search starts here; if 0, it ends at once */
};

extern struct kontend_sleeper_slot *kontend_sleeper_slots;
extern unsigned int kontend_sleeper_bits;

int kontend_sleepers_init(void);
int kontend_sleepers_alloc(void);
void kontend_sleepers_free(void);
unsigned int kontend_sleepers_capacity(void);

struct kontend_wait *kontend_sleepers_search(const struct task_struct *task, unsigned int home);
struct kontend_wait *kontend_sleepers_push(const struct task_struct *task,
					   struct kontend_wait *outer);
void kontend_sleepers_pop(struct kontend_wait *wait);
const struct kontend_wait *kontend_sleepers_at(unsigned int slot);

/* @task's innermost open wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_sleepers_find(const struct task_struct *task)
{
	unsigned int home = hash_ptr(task, kontend_sleeper_bits);

	if (likely(!atomic_read(&kontend_sleeper_slots[home].nr_hashed_here)))
		return NULL;
	return kontend_sleepers_search(task, home);
}

#endif
