/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sleeper table holds open sleeping waits, since they can end on another CPU. It is a hash
 * table by task, with linear probing. Only a task itself, or an interrupt on top of it, writes to
 * that task's slots.
 *
 * A task's traced waits and its sleep are found apart, since each has an owner of its own.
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
extern unsigned int kontend_sleeper_bits;

int kontend_sleepers_init(void);
int kontend_sleepers_alloc(void);
void kontend_sleepers_free(void);
unsigned int kontend_sleepers_capacity(void);

struct kontend_wait *kontend_sleepers_search(unsigned long owner, unsigned int home);
struct kontend_wait *kontend_sleepers_push(unsigned long owner, struct kontend_wait *outer);
void kontend_sleepers_pop(struct kontend_wait *wait);
const struct kontend_wait *kontend_sleepers_at(unsigned int slot);
struct kontend_wait *kontend_sleepers_sleep_at(unsigned int slot);

static __always_inline struct kontend_wait *__kontend_sleepers_find(unsigned long owner)
{
	unsigned int home = hash_long(owner, kontend_sleeper_bits);

	if (likely(!atomic_read(&kontend_sleeper_slots[home].nr_hashed_here)))
		return NULL;
	return kontend_sleepers_search(owner, home);
}

/* @task's innermost traced wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_sleepers_find(const struct task_struct *task)
{
	return __kontend_sleepers_find((unsigned long)task);
}

/* The same for its sleep, which need not be open. */
static __always_inline struct kontend_wait *
kontend_sleepers_find_sleep(const struct task_struct *task)
{
	return __kontend_sleepers_find((unsigned long)task | KONTEND_SLEEP_OWNER);
}

#endif
