// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Names and their ids. They are kept privately, where they outlast a fork, and copied to the
 * shared memory. Looking one up takes no lock.
 */
#include "lib/trace/names.h"

#include <kontend/trace.h>
#include <string.h>

#include "lib/trace/mapping.h"
#include "lib/trace/memory.h"

#define FIRST_SLOTS 2048
#define SLOTS_GROWTH 4
#define BLOCK_BYTES (16U << 10)

/* A hash table of ids, with linear probing. It is at most half full. */
struct table {
	uint32_t nr_slots; /* a power of two */
	uint32_t slots[];
};

static SPARSE_ARRAY(texts, APP_MAX_NAMES + 1);
static uint32_t nr_names;
static struct table *table;
static struct arena arena;

static struct app_names *block;
static size_t block_used;
static uint32_t nr_published;

uint32_t kontend_count_names(void)
{
	return load_acquire(nr_names);
}

static bool publish_name(uint32_t id)
{
	const char *text = sparse_get(texts, id);
	size_t bytes = strlen(text);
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
	memcpy(record + 1, text, bytes);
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
	const char *known = sparse_get(texts, id);

	return !strncmp(known, text, bytes) && !known[bytes];
}

/* The id of the name in @in, or 0 and the free slot where it belongs. */
static uint32_t probe(struct table *in, const char *text, size_t bytes, uint32_t **slot)
{
	uint32_t hash = 2166136261U, id; /* FNV-1a */

	for (size_t i = 0; i < bytes; i++)
		hash = (hash ^ (unsigned char)text[i]) * 16777619U;
	for (hash ^= hash >> 16;; hash++) {
		*slot = &in->slots[hash & (in->nr_slots - 1)];
		id = load_acquire(**slot);
		if (!id || has_text(id, text, bytes))
			return id;
	}
}

static uint32_t look_up(const char *text, size_t bytes)
{
	struct table *newest = load_acquire(table);
	uint32_t *slot;

	return newest ? probe(newest, text, bytes, &slot) : 0;
}

static void insert(struct table *into, uint32_t id)
{
	const char *text = sparse_get(texts, id);
	uint32_t *slot;

	probe(into, text, strlen(text), &slot);
	store_release(*slot, id);
}

/* Make room for one more name. An outgrown table stays, as other threads may be reading it. */
static bool grow_table(void)
{
	uint32_t nr_slots = table ? table->nr_slots * SLOTS_GROWTH : FIRST_SLOTS;
	struct table *larger;

	if (table && nr_names < table->nr_slots / 2)
		return true;
	if (nr_slots > 2 * APP_MAX_NAMES)
		nr_slots = 2 * APP_MAX_NAMES;
	larger = kontend_map(-1, 0, sizeof(*larger) + nr_slots * sizeof(*larger->slots));
	if (!larger)
		return false;
	store_relaxed(larger->nr_slots, nr_slots);
	for (uint32_t id = 1; id <= nr_names; id++)
		insert(larger, id);
	store_release(table, larger);
	return true;
}

static char *copy_text(const char *text, size_t bytes)
{
	char *copy = kontend_arena_take(&arena, bytes + 1, 1);

	if (!copy)
		return NULL;
	/* A program's ThreadSanitizer would see a memcpy(), but not the atomics that order it. */
	for (size_t i = 0; i < bytes; i++)
		store_relaxed(copy[i], text[i]);
	return copy;
}

static uint32_t add_name(const char *text, size_t bytes)
{
	uint32_t id = look_up(text, bytes);
	void **place;
	char *copy;

	if (id || nr_names == APP_MAX_NAMES || !grow_table())
		return id;
	id = nr_names + 1;
	place = kontend_sparse_place(texts, id, &arena);
	copy = place ? copy_text(text, bytes) : NULL;
	if (!copy)
		return 0;
	store_release(*place, copy);
	store_release(nr_names, id);
	kontend_memory_update(&publisher);
	insert(table, id);
	return id;
}

uint32_t kontend_name_n(const char *text, size_t bytes)
{
	uint32_t id;

	if (!text)
		return 0;
	bytes = strnlen(text, bytes < KONTEND_MAX_NAME_BYTES ? bytes : KONTEND_MAX_NAME_BYTES);
	if (!bytes)
		return 0;
	id = look_up(text, bytes);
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
	return text ? look_up(text, strnlen(text, KONTEND_MAX_NAME_BYTES)) : 0;
}

const char *kontend_name_text(uint32_t name)
{
	return name <= kontend_count_names() ? sparse_get(texts, name) : NULL;
}
