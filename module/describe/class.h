/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the object that a lock is part of. None of these takes a lock. */
#ifndef KONTEND_DESCRIBE_CLASS_H
#define KONTEND_DESCRIBE_CLASS_H

#include <linux/kontend.h>
#include <linux/sched/signal.h>

void kontend_class_describe(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_describe_remote(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_merge_instances(struct kontend_key *key);
int kontend_class_get_cache(struct kontend_cache *out);

/* These are for a KONTEND_CLASS_SLAB. */
const void *kontend_class_cache(u64 id);
u32 kontend_class_slot_bytes(u64 id);
u32 kontend_class_object_bytes(u64 id);
bool kontend_class_may_be_own(const struct kontend_key *key);
const void *const *kontend_class_cache_field(const struct kontend_key *key);

/* Returns the class of @key's lock if it is one of @waiter's own, which may be NULL; or 0. */
static __always_inline unsigned int kontend_class_own(const struct kontend_key *key,
						      const struct task_struct *waiter)
{
	if (!waiter)
		return KONTEND_CLASS_NONE;
	if (key->lock ==
	    (unsigned long)READ_ONCE(waiter->mm) + offsetof(struct mm_struct, mmap_lock))
		return KONTEND_CLASS_MMAP_LOCK;
	if (key->lock == (unsigned long)rcu_access_pointer(waiter->sighand) +
				 offsetof(struct sighand_struct, siglock))
		return KONTEND_CLASS_SIGLOCK;
	return KONTEND_CLASS_NONE;
}

/* Is @key's lock in an application's memory? */
static __always_inline bool kontend_class_is_memory(const struct kontend_key *key)
{
	return key->class_kind >= KONTEND_CLASS_PRIVATE;
}

/* Does @key's class name its lock, without the address? */
static __always_inline bool kontend_class_names_lock(const struct kontend_key *key)
{
	return key->class_kind && !kontend_class_is_memory(key);
}

#endif
