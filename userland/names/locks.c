// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/locks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/freeze.h"
#include "names/kallsyms.h"
#include "names/known.h"
#include "names/slab.h"
#include "os/read_text.h"
#include "util/alloc.h"
#include "util/intern.h"

struct locks {
	struct capture *capture;
	const struct kernel_layout *layout;
	const struct kallsyms *kallsyms;
	struct members *members;
	struct kontend_region *regions;
	size_t nr_regions;
	uint32_t nr_nodes;
	struct intern instances; /* struct lock_facts -> lock id */
	struct intern slab_classes; /* struct lock_facts without an address -> struct capture_lock */
	struct intern variables; /* a place in a static variable -> struct capture_lock */
};

/* All that a name depends on. */
struct lock_facts {
	uint64_t address;
	uint64_t class_id;
	uint32_t class_offset;
	uint32_t caller;
	uint32_t by_stack;
	uint32_t object_kind;
	uint32_t object;
	uint16_t class_kind;
	uint16_t type;
};

static struct capture_lock named(struct locks *locks, const char *name, enum capture_named_by by)
{
	return (struct capture_lock){
		.name = capture_add_text(locks->capture, name),
		.named_by = by,
	};
}

static struct capture_lock named_with_offset(struct locks *locks, const char *base, uint64_t offset,
					     enum capture_named_by by)
{
	char *name = xasprintf("%s+0x%" PRIx64, base, offset);
	struct capture_lock lock = named(locks, name, by);

	free(name);
	return lock;
}

static struct capture_lock name_in_variable(struct locks *locks, const struct kernel_symbol *symbol,
					    unsigned int type)
{
	const struct variable_query variable = {
		.name = symbol->name,
		.module = symbol->module,
		.type = known_variable_type(symbol->name) ?: symbol->name,
		.extent = symbol->extent,
		.offset = symbol->offset,
		.lock_type = type,
	};
	char name[MEMBER_NAME_BYTES];

	if (members_find_in_variable(locks->members, &variable, name))
		return named(locks, name, NAMED_BY_SYMBOL);
	return named_with_offset(locks, symbol->name, symbol->offset, NAMED_BY_SYMBOL);
}

/* Searching BTF is slow, and each CPU has its own address for a per-CPU variable. */
static struct capture_lock named_by_symbol(struct locks *locks, const struct kernel_symbol *symbol,
					   unsigned int type)
{
	struct capture_lock whole = named(locks, symbol->name, NAMED_BY_SYMBOL), *lock;
	const uint64_t place[] = { whole.name, symbol->extent, symbol->offset, type };
	bool added;

	if (!symbol->offset)
		return whole;
	lock = intern_get(&locks->variables, place, sizeof(place), &added);
	if (added)
		*lock = name_in_variable(locks, symbol, type);
	return *lock;
}

static struct capture_lock name_slab_class(struct locks *locks, const struct lock_facts *facts)
{
	struct kontend_cache cache = { .size = sizeof(cache), .class_id = facts->class_id };
	const char *caller = capture_string(locks->capture, facts->caller);
	const struct slab_lock lock = {
		.cache = &cache,
		.offset = facts->class_offset,
		.type = facts->type,
		.caller_type = known_object_type(facts->object_kind) ?: known_caller_type(caller),
		.by_poller = known_poller(caller),
		.nr_nodes = locks->nr_nodes,
	};
	char name[MEMBER_NAME_BYTES];

	/* A frozen file system must be told without BTF too. */
	if (facts->object_kind == KONTEND_OBJECT_SUPERBLOCK &&
	    (facts->type == KONTEND_LOCK_PERCPU_RWSEM_READ ||
	     facts->type == KONTEND_LOCK_PERCPU_RWSEM_WRITE))
		return named(locks, FREEZE_LOCK, NAMED_BY_MEMBER);
	if (locks->layout->get_cache(locks->layout, &cache))
		return (struct capture_lock){ 0 };
	cache.name[sizeof(cache.name) - 1] = '\0';
	if (slab_name_member(locks->members, "/sys/kernel/slab", &lock, name))
		return named(locks, name, NAMED_BY_MEMBER);
	slab_drop_partition(cache.name);
	return named_with_offset(locks, cache.name, lock.offset, NAMED_BY_CACHE);
}

static struct capture_lock name_in_slab(struct locks *locks, struct lock_facts facts)
{
	const char *caller = capture_string(locks->capture, facts.caller);
	struct capture_lock *lock;
	bool added;

	facts.address = 0;
	facts.object = 0;
	if (!known_caller_type(caller) && !known_poller(caller))
		facts.caller = 0;
	lock = intern_get(&locks->slab_classes, &facts, sizeof(facts), &added);
	if (added)
		*lock = name_slab_class(locks, &facts);
	return *lock;
}

static struct capture_lock name_in_region(struct locks *locks, const struct kontend_region *region,
					  const struct lock_facts *facts)
{
	uint64_t offset = facts->address - region->start;
	const struct member_query node = {
		.type = "pglist_data",
		.max_size = UINT32_MAX,
		.offset = offset,
		.lock_type = facts->type,
	};
	char name[MEMBER_NAME_BYTES];
	struct kernel_symbol symbol;

	if (region->kind == KONTEND_REGION_PERCPU &&
	    kallsyms_find_percpu(locks->kallsyms, offset, &symbol))
		return named_by_symbol(locks, &symbol, facts->type);
	if (region->kind == KONTEND_REGION_ZONE_LOCK && !offset)
		return named(locks, "zone.lock", NAMED_BY_MEMBER);
	/* The page table lock is the only lock that a struct page holds. */
	if (region->kind == KONTEND_REGION_PAGES && offset < region->bytes)
		return named(locks, "page.ptl", NAMED_BY_MEMBER);
	if (region->kind == KONTEND_REGION_NODE && offset < region->bytes &&
	    members_find(locks->members, &node, name) == MEMBER_FOUND)
		return named(locks, name, NAMED_BY_MEMBER);
	return (struct capture_lock){ 0 };
}

static struct capture_lock name_by_address(struct locks *locks, const struct lock_facts *facts)
{
	struct kernel_symbol symbol;

	for (size_t i = 0; i < locks->nr_regions; i++) {
		struct capture_lock lock = name_in_region(locks, &locks->regions[i], facts);

		if (lock.named_by)
			return lock;
	}
	if (kallsyms_find(locks->kallsyms, facts->address, &symbol) && !symbol.text)
		return named_by_symbol(locks, &symbol, facts->type);
	return (struct capture_lock){ 0 };
}

static uint32_t resolve_lock(struct locks *locks, const struct lock_facts *facts)
{
	struct capture_lock lock = { 0 };

	if (facts->by_stack)
		lock = (struct capture_lock){ .name = facts->by_stack, .named_by = NAMED_BY_TYPE };
	else if (known_type_lock(facts->type))
		lock = named(locks, known_type_lock(facts->type), NAMED_BY_TYPE);
	else if (facts->class_kind == KONTEND_CLASS_MMAP_LOCK)
		lock = named(locks, "mm.mmap_lock", NAMED_BY_MEMBER);
	else if (facts->class_kind == KONTEND_CLASS_SIGLOCK)
		lock = named(locks, "sighand.siglock", NAMED_BY_MEMBER);
	else if (facts->class_kind == KONTEND_CLASS_PAGE)
		lock = named(locks, "page.ptl", NAMED_BY_MEMBER);
	else if (facts->class_kind == KONTEND_CLASS_SLAB)
		lock = name_in_slab(locks, *facts);
	else if (facts->address)
		lock = name_by_address(locks, facts);

	if (!lock.named_by && facts->caller)
		lock = (struct capture_lock){ .name = facts->caller, .named_by = NAMED_BY_CALLER };
	lock.address = facts->address;
	lock.object = facts->object;
	return capture_add_lock(locks->capture, &lock);
}

uint32_t locks_name(struct locks *locks, const struct kontend_key *key, uint32_t caller,
		    uint32_t by_stack, uint32_t kind, uint32_t object)
{
	const struct lock_facts facts = {
		.address = key->lock,
		.class_id = key->class_id,
		.class_offset = key->class_offset,
		.caller = caller,
		.by_stack = by_stack,
		.object_kind = kind,
		.object = object,
		.class_kind = key->class_kind,
		.type = key->type,
	};
	uint32_t *id;
	bool added;

	id = intern_get(&locks->instances, &facts, sizeof(facts), &added);
	if (added)
		*id = resolve_lock(locks, &facts);
	return *id;
}

/* The file ends in the highest node's number. A kernel without NUMA has none, and one node. */
static uint32_t count_nodes(void)
{
	char list[4096];
	ssize_t start = kontend_read_text("/sys/devices/system/node/possible", list, sizeof(list));

	while (start > 0 && !strchr(",-", list[start - 1]))
		start--;
	return strtoul(list + (start > 0 ? start : 0), NULL, 10) + 1;
}

struct locks *locks_new(struct capture *capture, const struct kernel_layout *layout,
			const struct kallsyms *kallsyms)
{
	struct locks *locks = xcalloc(1, sizeof(*locks));
	size_t capacity = 0;

	locks->capture = capture;
	locks->layout = layout;
	locks->kallsyms = kallsyms;
	locks->nr_nodes = count_nodes();
	locks->members = members_new("/sys/kernel/btf");
	locks->instances.value_size = sizeof(uint32_t);
	locks->slab_classes.value_size = sizeof(struct capture_lock);
	locks->variables.value_size = sizeof(struct capture_lock);
	for (;;) {
		struct kontend_region region = { .size = sizeof(region),
						 .index = locks->nr_regions };

		if (layout->get_region(layout, &region))
			return locks;
		locks->regions = xgrow(locks->regions, &capacity, region.index + 1, sizeof(region));
		locks->regions[locks->nr_regions++] = region;
	}
}

void locks_forget_ids(struct locks *locks)
{
	intern_clear(&locks->instances);
	intern_clear(&locks->slab_classes);
	intern_clear(&locks->variables);
}

void locks_forget(struct locks *locks)
{
	locks_forget_ids(locks);
	members_forget_modules(locks->members);
}

void locks_free(struct locks *locks)
{
	if (!locks)
		return;
	locks_forget(locks);
	members_free(locks->members);
	free(locks->regions);
	free(locks);
}
