// SPDX-License-Identifier: GPL-2.0-only
#include "describe/class.h"

#include <linux/kfence.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poison.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "describe/direct_map.h"
#include "describe/slab_layout.h"

/*
 * A slab class's id has its cache's offset in the direct map, in words, in its low bits, and the
 * low bits of the slot size above them. The size tells a cache from a later one at the same
 * address. arm64's direct map spans up to 52 bits, with the memory anywhere in it.
 */
#define ID_PLACE_BITS 49

static u64 class_id(const void *cache, u32 slot_bytes)
{
	return ((unsigned long)cache - PAGE_OFFSET) / sizeof(long) |
	       (u64)(slot_bytes / sizeof(long)) << ID_PLACE_BITS;
}

const void *kontend_class_cache(u64 id)
{
	return (void *)PAGE_OFFSET + (id & (BIT_ULL(ID_PLACE_BITS) - 1)) * sizeof(long);
}

/* For a slot of 256 KiB or more, this is too low. */
u32 kontend_class_slot_bytes(u64 id)
{
	return (id >> ID_PLACE_BITS) * sizeof(long);
}

/* Returns 0 if the cache cannot be read. */
u32 kontend_class_object_bytes(u64 id)
{
	const u32 *field = kontend_class_cache(id) + kontend_slab_layout.object_bytes;
	u32 bytes;

	return get_kernel_nofault(bytes, field) ? 0 : bytes;
}

/* Are the objects in the slab of @key's lock large enough for an mm_struct or a sighand_struct? */
bool kontend_class_may_be_own(const struct kontend_key *key)
{
	u32 bytes = kontend_class_object_bytes(key->class_id);

	return !bytes || bytes >= min(sizeof(struct mm_struct), sizeof(struct sighand_struct));
}

/* Returns where the slab that holds @key's lock points to its cache. */
const void *const *kontend_class_cache_field(const struct kontend_key *key)
{
	return (void *)virt_to_head_page((void *)(unsigned long)key->lock) +
	       kontend_slab_layout.cache;
}

/* Returns @cache's slot size, or 0 if it is unreadable. Unless @alive, the cache may be gone. */
static __always_inline u32 slot_size(const void *cache, bool alive)
{
	const u32 *field = cache + kontend_slab_layout.slot_bytes;
	u32 bytes;

	if (alive)
		return *field;
	return get_kernel_nofault(bytes, field) ? 0 : bytes;
}

/* Does @address have a struct page? Memory in use has one if it is in the direct map. */
static __always_inline bool has_page(const void *address, bool alive)
{
	if (IS_ENABLED(CONFIG_X86) && alive)
		return kontend_direct_map_has(address);
	/* The pages of memory that was plugged in but is not online yet hold garbage. */
	return virt_addr_valid(address) && (alive || pfn_to_online_page(PHYS_PFN(__pa(address))));
}

/* The cache whose slab holds @address, or NULL. @alive: the memory cannot be freed meanwhile. */
static __always_inline const void *find_slot(const void *address, bool alive, u32 *slot_bytes,
					     u32 *offset)
{
	struct page *page;
	const void *cache;

	/* KFENCE's pages look like slabs, but place their one object anywhere. */
	if (!kontend_slab_layout.known || !has_page(address, alive) || is_kfence_address(address))
		return NULL;
	page = virt_to_head_page(address);
	if (!PageSlab(page))
		return NULL;
	cache = READ_ONCE(*(void **)((void *)page + kontend_slab_layout.cache));
	*slot_bytes = slot_size(cache, alive);
	if (!*slot_bytes)
		return NULL;
	*offset = (u32)(address - page_address(page)) % *slot_bytes;
	return cache;
}

static __always_inline void describe(struct kontend_key *key, const struct task_struct *waiter,
				     bool alive)
{
	const void *lock = (const void *)(unsigned long)key->lock;
	const void *cache;
	u32 slot_bytes;

	key->class_id = 0;
	key->class_offset = 0;
	key->class_kind = kontend_class_own(key, waiter);
	if (key->class_kind)
		return;
	cache = find_slot(lock, alive, &slot_bytes, &key->class_offset);
	if (cache) {
		key->class_kind = KONTEND_CLASS_SLAB;
		key->class_id = class_id(cache, slot_bytes);
	}
}

/* Describe a lock that this context is about to wait for. @waiter is NULL in an interrupt. */
void kontend_class_describe(struct kontend_key *key, const struct task_struct *waiter)
{
	describe(key, waiter, true);
}

/*
 * Describe the lock of another context's wait. This cannot fault, but the wait may have ended: the
 * caller must check that afterwards, and then discard the result.
 */
void kontend_class_describe_remote(struct kontend_key *key, const struct task_struct *waiter)
{
	describe(key, waiter, false);
}

static bool is_in_struct_page(unsigned long address)
{
	return IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) &&
	       pfn_valid((address - (unsigned long)pfn_to_page(0)) / sizeof(struct page));
}

/* Could a symbol or a region name @address? No other address tells which lock it is. */
static bool may_have_name(unsigned long address)
{
	struct page *page;

	/* The kernel's image and all modules lie within 2 GiB of each other. */
	if (abs((long)(address - (unsigned long)THIS_MODULE)) < SZ_2G)
		return true;
	/* Static per-CPU data and the nodes' data are in memory that was set aside at boot. */
	if (!virt_addr_valid((void *)address))
		return false;
	page = pfn_to_online_page(PHYS_PFN(__pa(address)));
	return page && PageReserved(page);
}

/* Clear the address in @key, unless the lock's name depends on it. The lock may be gone. */
void kontend_class_merge_instances(struct kontend_key *key)
{
	if (!key->class_kind && is_in_struct_page(key->lock))
		key->class_kind = KONTEND_CLASS_PAGE;
	if (key->class_kind || !may_have_name(key->lock))
		key->lock = 0;
}

/* An id comes from user space, so first prove that it names a cache. */
static const void *cache_from_id(u64 id)
{
	const void *cache = kontend_class_cache(id);
	const void *owner;
	u32 bytes, offset;

	owner = find_slot(cache, false, &bytes, &offset);
	if (!owner || owner != kontend_slab_layout.cache_of_caches ||
	    offset != kontend_slab_layout.cache_padding)
		return NULL;
	return class_id(cache, slot_size(cache, false)) == id ? cache : NULL;
}

int kontend_class_get_cache(struct kontend_cache *out)
{
	const struct kontend_slab_layout *layout = &kontend_slab_layout;
	const void *cache = cache_from_id(out->class_id);
	const void *link;
	const char *name;
	int i;

	if (!cache ||
	    get_kernel_nofault(out->object_bytes, (u32 *)(cache + layout->object_bytes)) ||
	    get_kernel_nofault(name, (const char **)(cache + layout->name)))
		return -ENOENT;
	out->slot_bytes = slot_size(cache, false);

	memset(out->name, 0, sizeof(out->name));
	for (i = 0; i < sizeof(out->name) - 1; i++) {
		if (get_kernel_nofault(out->name[i], name + i))
			return -ENOENT;
		if (!out->name[i])
			break;
	}

	/* The list link after the name is poisoned before a destroyed cache's name is freed. */
	smp_rmb();
	if (get_kernel_nofault(link, (const void **)(cache + layout->name + sizeof(name))) ||
	    link == LIST_POISON1)
		return -ENOENT;
	return 0;
}
