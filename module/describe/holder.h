/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a lock's holder and its state. This takes no lock and cannot fault. */
#ifndef KONTEND_DESCRIBE_HOLDER_H
#define KONTEND_DESCRIBE_HOLDER_H

#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "wait.h"

const void *kontend_holder_own_mmap_lock(const struct task_struct *task);
bool kontend_holder_is_current(const void *lock, unsigned int type);
struct task_struct *kontend_holder_find_untimed(struct kontend_key *key, bool has_table);
struct task_struct *kontend_holder_find(struct kontend_key *key, const struct task_struct *waiter);
void kontend_holder_set(struct kontend_key *key, struct task_struct *holder, bool has_table);
u64 kontend_holder_throttled_by(const struct kontend_key *key);

static __always_inline void kontend_holder_describe(struct kontend_key *key,
						    const struct task_struct *waiter)
{
	key->holder_state = KONTEND_HOLDER_UNKNOWN;
	key->holder = (struct kontend_task){};
	BUILD_BUG_ON(KONTEND_KERNEL_SPINNING_TYPES & KONTEND_OWNED_TYPES);
	if (kontend_type_spins(key->type))
		return;
	rcu_read_lock();
	kontend_holder_find(key, waiter);
	rcu_read_unlock();
}

#endif
