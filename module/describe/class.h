/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the object that a lock is part of. None of these takes a lock. */
#ifndef KONTEND_DESCRIBE_CLASS_H
#define KONTEND_DESCRIBE_CLASS_H

#include <linux/kontend.h>

struct task_struct;

void kontend_class_describe(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_describe_remote(struct kontend_key *key, const struct task_struct *waiter);
void kontend_class_merge_instances(struct kontend_key *key);
int kontend_class_get_cache(struct kontend_cache *out);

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
