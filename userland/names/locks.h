/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Locks' names. Where the evidence falls short the name is vaguer, never a guess. */
#ifndef NAMES_LOCKS_H
#define NAMES_LOCKS_H

#include "capture/capture.h"

struct kallsyms;
struct locks;

/* What only the module knows of the kernel's memory. Each returns 0 or a negative errno. */
struct kernel_layout {
	/* Describe the slab cache with @cache->class_id. */
	int (*get_cache)(const struct kernel_layout *layout, struct kontend_cache *cache);
	/* Describe the region with @region->index. It fails past the last one. */
	int (*get_region)(const struct kernel_layout *layout, struct kontend_region *region);
	/* Describe the file with @file->class_id. */
	int (*get_file)(const struct kernel_layout *layout, struct kontend_file *file);
	/* Describe the object with @object->id. */
	int (*get_object)(const struct kernel_layout *layout, struct kontend_object *object);
};

struct locks *locks_new(struct capture *capture, const struct kernel_layout *layout,
			const struct kallsyms *kallsyms);
void locks_free(struct locks *locks);
/* Call when modules have come or gone, and with them symbols, types and caches. */
void locks_forget(struct locks *locks);
/* Drop the cached ids, which a reset of the dictionary has made void. */
void locks_forget_ids(struct locks *locks);

/*
 * The id of @key's lock, which is the kernel's. @caller is the string id of the function that took
 * it, and @by_stack that of the name which its stack gives it. Either may be 0. So may
 * its object's KONTEND_OBJECT_* @kind, and the string id of that @object.
 */
uint32_t locks_name(struct locks *locks, const struct kontend_key *key, uint32_t caller,
		    uint32_t by_stack, uint32_t kind, uint32_t object);

#endif
