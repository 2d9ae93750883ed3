/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding what a lock belongs to. Each returns an object's id or 0, and takes no lock. */
#ifndef KONTEND_DESCRIBE_OBJECT_H
#define KONTEND_DESCRIBE_OBJECT_H

#include <linux/kontend.h>

#include "describe/direct_map.h"

struct file;
struct kontend_sleep;
struct task_struct;

int kontend_objects_init(void);
void kontend_objects_exit(void);

u64 __kontend_object_describe(struct kontend_key *key, struct task_struct *waiter);
u64 kontend_object_find_remote(const struct kontend_key *key, struct task_struct *waiter);
u64 kontend_object_of_sleep(const struct kontend_sleep *sleep);
bool kontend_object_set_file(struct kontend_key *key, const struct file *file);

/*
 * Set the class of a lock that this context is about to wait for, and return its object. @waiter is
 * NULL in an interrupt. Runs inside the guard.
 */
static __always_inline u64 kontend_object_describe(struct kontend_key *key,
						   struct task_struct *waiter)
{
	if (kontend_direct_map_has((const void *)(unsigned long)key->lock))
		return __kontend_object_describe(key, waiter);
	key->class_id = 0;
	key->class_offset = 0;
	key->class_kind = KONTEND_CLASS_NONE;
	return 0;
}

/* What is left of @id in a row for several locks. A structure from kmalloc() needs its kind. */
static __always_inline u64 kontend_object_merge(u64 id)
{
	u64 kind = id & KONTEND_OBJECT_KIND_MASK;

	return kind == KONTEND_OBJECT_SUPERBLOCK || kind == KONTEND_OBJECT_JOURNAL ? kind : 0;
}

#endif
