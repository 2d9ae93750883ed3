// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slab allocator's layout is found by experiment, which needs neither BTF nor a copy of its
 * private structures: make a cache, and search memory for its known address, sizes and name.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "describe/slab_layout.h"

#include <linux/kfence.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define PROBE_NAME "kontend_probe"
/* With these sizes, the slot's size differs from the object's and from any other field. */
#define PROBE_OBJECT_BYTES 600
#define PROBE_ALIGN 256
#define PROBE_OBJECTS 16
#define SEARCH_BYTES 256

struct kontend_slab_layout kontend_slab_layout __ro_after_init;
/* Destroying a cache can wait for work on every CPU, so this one stays until the module goes. */
static struct kmem_cache *probe_cache;

/* A cache with a constructor is never merged with another. */
static void construct(void *object)
{
}

static unsigned long __init offset_in_slab(const void *object)
{
	return object - page_address(virt_to_head_page(object));
}

static bool __init find_cache(struct kontend_slab_layout *layout, const void *cache, void *object)
{
	const void *page = virt_to_head_page(object);

	for (; layout->cache < sizeof(struct page); layout->cache += sizeof(void *)) {
		if (*(void *const *)(page + layout->cache) == cache)
			return true;
	}
	return false;
}

static bool __init spaced_by(void *const objects[PROBE_OBJECTS], u32 bytes)
{
	long padding = -1;
	int i;

	if (bytes <= PROBE_OBJECT_BYTES || bytes % PROBE_ALIGN)
		return false;
	for (i = 0; i < PROBE_OBJECTS; i++) {
		if (is_kfence_address(objects[i]))
			continue;
		if (padding >= 0 && offset_in_slab(objects[i]) % bytes != padding)
			return false;
		padding = offset_in_slab(objects[i]) % bytes;
	}
	return true;
}

/* In struct kmem_cache, the slot's size comes just before the object's. */
static bool __init find_sizes(struct kontend_slab_layout *layout, const void *cache,
			      void *const objects[PROBE_OBJECTS])
{
	u32 sizes[2];

	for (; layout->slot_bytes < SEARCH_BYTES; layout->slot_bytes += sizeof(u32)) {
		if (copy_from_kernel_nofault(sizes, cache + layout->slot_bytes, sizeof(sizes)))
			break;
		if (sizes[1] == PROBE_OBJECT_BYTES && spaced_by(objects, sizes[0])) {
			layout->object_bytes = layout->slot_bytes + sizeof(u32);
			return true;
		}
	}
	return false;
}

static bool __init find_name(struct kontend_slab_layout *layout, const void *cache)
{
	char text[sizeof(PROBE_NAME)];
	const char *name;

	for (; layout->name < SEARCH_BYTES; layout->name += sizeof(name)) {
		if (copy_from_kernel_nofault(&name, cache + layout->name, sizeof(name)))
			break;
		if (!copy_from_kernel_nofault(text, name, sizeof(text)) &&
		    !memcmp(text, PROBE_NAME, sizeof(text)))
			return true;
	}
	return false;
}

void __init kontend_slab_layout_init(void)
{
	struct kontend_slab_layout *layout = &kontend_slab_layout;
	void *objects[PROBE_OBJECTS];
	struct kmem_cache *cache;
	const void *caches;

	cache = kmem_cache_create(PROBE_NAME, PROBE_OBJECT_BYTES, PROBE_ALIGN, 0, construct);
	if (!IS_ENABLED(CONFIG_SLUB) || !cache ||
	    !kmem_cache_alloc_bulk(cache, GFP_KERNEL, PROBE_OBJECTS, objects))
		goto done;

	layout->known = find_cache(layout, cache, objects[0]) &&
			find_sizes(layout, cache, objects) && find_name(layout, cache);
	if (layout->known) {
		caches = *(void **)((void *)virt_to_head_page(cache) + layout->cache);
		layout->cache_of_caches = caches;
		layout->cache_padding =
			offset_in_slab(cache) % *(u32 *)(caches + layout->slot_bytes);
	}
	kmem_cache_free_bulk(cache, PROBE_OBJECTS, objects);
done:
	probe_cache = cache;
	if (!layout->known)
		pr_info("the slab allocator's layout is unknown; locks in its objects go unnamed\n");
}

void kontend_slab_layout_exit(void)
{
	kmem_cache_destroy(probe_cache);
}
