// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Names and their ids. They are kept privately, where they outlast a fork, and copied to the
 * shared memory. Looking one up takes no lock.
 */
#include "lib/trace/names.h"

#include <kontend/trace.h>
#include <string.h>

#include "lib/trace/memory.h"

#define NR_SLOTS (2 * APP_MAX_NAMES)
#define ARENA_BYTES (64U << 10)
#define BLOCK_BYTES (16U << 10)

static const char *texts[APP_MAX_NAMES + 1];
static uint32_t nr_names;
/* A hash table of ids, with linear probing. */
static uint32_t slots[NR_SLOTS];
static char *arena;
static size_t arena_room;

static struct app_names *block;
static size_t block_used;
static uint32_t nr_published;

uint32_t kontend_count_names(void)
{
	return load_acquire(nr_names);
}

static bool publish_name(uint32_t id)
{
	size_t bytes = strlen(texts[id]);
	struct kontend_name_record *record;
	size_t size = round_up(sizeof(*record) + bytes, sizeof(uint64_t));

	if (!block || sizeof(*block) + block_used + size > BLOCK_BYTES) {
		block = kontend_memory_add(APP_BLOCK_NAMES, 0, BLOCK_BYTES);
		if (!block)
			return false;
		block_used = 0;
		kontend_memory_publish();
	}
	record = (void *)((char *)block->records + block_used);
	record->header.type = KONTEND_RECORD_NAME;
	record->header.size = size;
	record->id = id;
	record->text_offset = sizeof(*record);
	record->text_bytes = bytes;
	memcpy(record + 1, texts[id], bytes);
	block_used += size;
	store_release(block->used_bytes, block_used);
	return true;
}

static void publish_names(bool afresh)
{
	if (afresh) {
		block = NULL;
		nr_published = 0;
	}
	while (nr_published < nr_names && publish_name(nr_published + 1))
		nr_published++;
	if (nr_published < nr_names)
		add_relaxed(kontend_memory()->drops.names, afresh ? nr_names - nr_published : 1);
}

static struct publisher publisher = { .publish = publish_names };

static bool has_text(uint32_t id, const char *text, size_t bytes)
{
	return !strncmp(texts[id], text, bytes) && !texts[id][bytes];
}

/* The id of the name, or 0 and the free slot where it belongs. */
static uint32_t look_up(const char *text, size_t bytes, uint32_t *slot)
{
	uint32_t hash = 2166136261U, id; /* FNV-1a */

	for (size_t i = 0; i < bytes; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619U;
	for (hash ^= hash >> 16;; hash++) {
		*slot = hash % NR_SLOTS;
		id = load_acquire(slots[*slot]);
		if (!id || has_text(id, text, bytes))
			return id;
	}
}

static const char *copy_text(const char *text, size_t bytes)
{
	char *copy;

	if (arena_room <= bytes) {
		copy = kontend_map(-1, 0, ARENA_BYTES);
		if (!copy)
			return NULL;
		arena = copy;
		store_release(arena_room, ARENA_BYTES);
	}
	arena_room -= bytes + 1;
	copy = arena + arena_room;
	/* A program's ThreadSanitizer would see a memcpy(), but not the atomics that order it. */
	for (size_t i = 0; i < bytes; i++)
		store_relaxed(copy[i], text[i]);
	return copy;
}

static uint32_t add_name(const char *text, size_t bytes)
{
	uint32_t slot, id = look_up(text, bytes, &slot);

	if (id || nr_names == APP_MAX_NAMES)
		return id;
	id = nr_names + 1;
	texts[id] = copy_text(text, bytes);
	if (!texts[id])
		return 0;
	store_release(nr_names, id);
	kontend_memory_update(&publisher);
	store_release(slots[slot], id);
	return id;
}

uint32_t kontend_name_n(const char *text, size_t bytes)
{
	uint32_t slot, id;

	if (!text)
		return 0;
	bytes = strnlen(text, bytes < KONTEND_MAX_NAME_BYTES ? bytes : KONTEND_MAX_NAME_BYTES);
	if (!bytes)
		return 0;
	id = look_up(text, bytes, &slot);
	if (likely(id))
		return id;
	kontend_setup_lock();
	id = add_name(text, bytes);
	kontend_setup_unlock();
	if (!id)
		count_drop(names);
	return id;
}

uint32_t kontend_name(const char *text)
{
	return kontend_name_n(text, KONTEND_MAX_NAME_BYTES);
}

uint32_t kontend_find_name(const char *text)
{
	uint32_t slot;

	return text ? look_up(text, strnlen(text, KONTEND_MAX_NAME_BYTES), &slot) : 0;
}

const char *kontend_name_text(uint32_t name)
{
	return name <= kontend_count_names() ? texts[name] : NULL;
}
