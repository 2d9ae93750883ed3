/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where sleeping waits live while open, since they can end on another CPU. Only a
 * task itself, or an interrupt on top of it, writes to its slots.
 */
#ifndef KONTEND_SOURCE_PENDING_H
#define KONTEND_SOURCE_PENDING_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "wait.h"

struct kontend_claim {
	unsigned long owner; /* the task in the slot with this index, or 0 */
	atomic_t homed; /* slots whose search starts here, so most searches end at once */
};

extern struct kontend_claim *kontend_claims;
extern unsigned int kontend_claim_bits;

int kontend_pending_init(void);
int kontend_pending_alloc(void);
void kontend_pending_free(void);
unsigned int kontend_pending_slots(void);

struct kontend_wait *kontend_pending_search(const struct task_struct *task, unsigned int home);
struct kontend_wait *kontend_pending_push(const struct task_struct *task,
					  struct kontend_wait *outer);
void kontend_pending_pop(struct kontend_wait *wait);
const struct kontend_wait *kontend_pending_at(unsigned int slot);

/* @task's innermost open wait. Unless @task is current, it may be gone by the return. */
static __always_inline struct kontend_wait *kontend_pending_find(const struct task_struct *task)
{
	unsigned int home = hash_ptr(task, kontend_claim_bits);

	if (likely(!atomic_read(&kontend_claims[home].homed)))
		return NULL;
	return kontend_pending_search(task, home);
}

#endif
