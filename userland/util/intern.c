// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/intern.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define FIRST_SLOTS 16
#define FIRST_BLOCK_BYTES 1024
#define MAX_BLOCK_BYTES (256 << 10)

/* Open addressing with linear probing, at most half full. */
struct intern_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

struct intern_entry {
	uint64_t key_size;
	char key[]; /* then a NUL, padding, and the value */
};

struct intern_block {
	struct intern_block *previous;
	size_t size;
	size_t used;
	char data[] __attribute__((aligned(8)));
};

static size_t align(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static uint32_t hash_bytes(const char *bytes, size_t size)
{
	uint64_t hash = size, word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*bytes++;
	return mix(hash, word);
}

/* The slot that holds @key, or the empty one where it belongs. */
static struct intern_slot *find_slot(const struct intern *table, const void *key, size_t size,
				     uint32_t hash)
{
	for (uint32_t i = hash;; i++) {
		struct intern_slot *slot = &table->slots[i & (table->nr_slots - 1)];
		const struct intern_entry *entry;

		if (!slot->id_plus_one)
			return slot;
		if (slot->hash != hash)
			continue;
		entry = table->entries[slot->id_plus_one - 1];
		if (entry->key_size == size && (!size || !memcmp(entry->key, key, size)))
			return slot;
	}
}

static void grow(struct intern *table)
{
	uint32_t nr_slots = table->nr_slots ? table->nr_slots * 2 : FIRST_SLOTS;
	/* If the number of slots wraps, ask for so much that the command runs out of memory. */
	struct intern_slot *slots = xcalloc(nr_slots ?: SIZE_MAX, sizeof(*slots));

	for (uint32_t old = 0; old < table->nr_slots; old++) {
		uint32_t i = table->slots[old].hash;

		if (!table->slots[old].id_plus_one)
			continue;
		while (slots[i & (nr_slots - 1)].id_plus_one)
			i++;
		slots[i & (nr_slots - 1)] = table->slots[old];
	}
	free(table->slots);
	table->slots = slots;
	table->nr_slots = nr_slots;
	table->entries = xreallocarray(table->entries, nr_slots / 2, sizeof(void *));
}

/* Allocate zeroed memory that lasts until intern_clear(). */
static void *allocate(struct intern *table, size_t size)
{
	struct intern_block *block = table->blocks;

	if (!block || block->size - block->used < size) {
		size_t bytes = block ? block->size * 2 : FIRST_BLOCK_BYTES;

		if (bytes > MAX_BLOCK_BYTES)
			bytes = MAX_BLOCK_BYTES;
		if (bytes < size)
			bytes = size;
		block = xcalloc(1, sizeof(*block) + bytes);
		block->previous = table->blocks;
		block->size = bytes;
		table->blocks = block;
	}
	block->used += size;
	return block->data + block->used - size;
}

static void free_blocks(struct intern_block *block)
{
	while (block) {
		struct intern_block *previous = block->previous;

		free(block);
		block = previous;
	}
}

void intern_clear(struct intern *table)
{
	free_blocks(table->blocks);
	free(table->slots);
	free(table->entries);
	*table = (struct intern){ .value_size = table->value_size };
}

static void put_entry(struct intern *table, uint32_t id, const void *key, size_t size)
{
	struct intern_entry *entry =
		allocate(table, sizeof(*entry) + align(size + 1) + align(table->value_size));

	entry->key_size = size;
	if (size)
		memcpy(entry->key, key, size);
	table->entries[id] = entry;
}

static uint32_t take_id(struct intern *table)
{
	if (!table->nr_free)
		return table->count++;
	while (table->entries[table->next_free])
		table->next_free++;
	table->nr_free--;
	return table->next_free;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
	uint32_t hash = hash_bytes(key, size);
	struct intern_slot *slot;

	if (table->count == table->nr_slots / 2 && !table->nr_free)
		grow(table);
	slot = find_slot(table, key, size, hash);
	if (!slot->id_plus_one) {
		*slot = (struct intern_slot){ .hash = hash, .id_plus_one = take_id(table) + 1 };
		put_entry(table, slot->id_plus_one - 1, key, size);
	}
	return slot->id_plus_one - 1;
}

void *intern_get(struct intern *table, const void *key, size_t size, bool *added)
{
	uint32_t count = table->count, id = intern_add(table, key, size);

	if (added)
		*added = id == count;
	return intern_value(table, id);
}

void *intern_find(const struct intern *table, const void *key, size_t size)
{
	const struct intern_slot *slot;

	if (!table->count)
		return NULL;
	slot = find_slot(table, key, size, hash_bytes(key, size));
	return slot->id_plus_one ? intern_value(table, slot->id_plus_one - 1) : NULL;
}

const void *intern_key(const struct intern *table, uint32_t id, size_t *size)
{
	if (size)
		*size = table->entries[id]->key_size;
	return table->entries[id]->key;
}

void *intern_value(const struct intern *table, uint32_t id)
{
	struct intern_entry *entry = table->entries[id];

	return entry->key + align(entry->key_size + 1);
}

void intern_remove_if(struct intern *table, bool (*goes)(const void *key, void *value, void *data),
		      void *data)
{
	struct intern rest = { .value_size = table->value_size };

	for (uint32_t id = 0; id < table->count; id++) {
		const struct intern_entry *entry = table->entries[id];
		void *value = intern_value(table, id);

		if (!goes(entry->key, value, data))
			memcpy(intern_get(&rest, entry->key, entry->key_size, NULL), value,
			       rest.value_size);
	}
	intern_clear(table);
	*table = rest;
}

void intern_retain(struct intern *table, const bool *stays)
{
	struct intern_block *old = table->blocks;

	if (!table->count)
		return;
	memset(table->slots, 0, table->nr_slots * sizeof(*table->slots));
	table->blocks = NULL;
	table->nr_free = 0;
	table->next_free = 0;
	for (uint32_t id = 0; id < table->count; id++) {
		const struct intern_entry *entry = table->entries[id];
		uint32_t hash;

		if (!entry || !stays[id]) {
			table->entries[id] = NULL;
			table->nr_free++;
			continue;
		}
		hash = hash_bytes(entry->key, entry->key_size);
		put_entry(table, id, entry->key, entry->key_size);
		*find_slot(table, entry->key, entry->key_size, hash) =
			(struct intern_slot){ .hash = hash, .id_plus_one = id + 1 };
	}
	free_blocks(old);
}
