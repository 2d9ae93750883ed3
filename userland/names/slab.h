/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which structure a slab object is, and so which member its lock is. BTF must confirm each
 * candidate: it has the cache's object size, and a lock of the right type at that offset.
 *
 * - A cache with one user holds the structure that it is called after, or that known.c gives.
 * - All users of a merged cache must be known, and must agree on the name unless the caller
 *   picks one of them.
 * - In a kmalloc cache only the caller can tell. known.c lists the functions that take locks in
 *   just one structure of its size.
 *
 * Red zones shift objects in their slots, so names in such a cache stop at the offset.
 */
#ifndef NAMES_SLAB_H
#define NAMES_SLAB_H

#include <linux/kontend.h>

#include "names/members.h"

struct slab_lock {
	const struct kontend_cache *cache;
	uint32_t offset;
	uint8_t type; /* KONTEND_LOCK_* */
	const char *caller_type; /* known_caller_type() of the function that took it */
	bool by_poller; /* that function is a known_poller() */
	uint32_t nr_nodes; /* one more than the highest possible NUMA node */
};

/* Returns false unless @name is certain. @sysfs is the directory that lists the caches. */
bool slab_name_member(struct members *members, const char *sysfs, const struct slab_lock *lock,
		      char name[MEMBER_NAME_BYTES]);
/* Take the part that changes from boot to boot out of a cache's @name. */
void slab_drop_partition(char *name);

#endif
