/* SPDX-License-Identifier: GPL-2.0-only */
/* The offsets of the fields that name a slab object, in the allocator's private structures. */
#ifndef KONTEND_DESCRIBE_SLAB_LAYOUT_H
#define KONTEND_DESCRIBE_SLAB_LAYOUT_H

#include <linux/types.h>

/* Byte offsets, fixed once the module is loaded. */
struct kontend_slab_layout {
	bool known;
	unsigned int cache; /* in a slab's first struct page */
	unsigned int slot_bytes; /* in struct kmem_cache, as are the rest */
	unsigned int object_bytes;
	unsigned int name;
	const void *cache_of_caches;
	unsigned int cache_padding; /* before a struct kmem_cache in its slot */
};

extern struct kontend_slab_layout kontend_slab_layout;

void kontend_slab_layout_init(void);
void kontend_slab_layout_exit(void);

#endif
