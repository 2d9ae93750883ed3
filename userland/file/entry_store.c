// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/entry_store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/varint.h"

/*
 * A packed entry is its size as a varint, and then its 32-bit words in groups of eight. A group is
 * a byte with a bit for each word that differs, and a signed varint for each such difference.
 */
#define GROUP_WORDS 8
#define MAX_BYTES_PER_WORD 6

static size_t count_words(size_t size)
{
	return howmany(size, sizeof(uint32_t));
}

/* Give @entry a new size. The words that this adds are 0. */
static void resize(struct stored_entry *entry, size_t size)
{
	for (size_t i = count_words(entry->size); i < count_words(size); i++)
		entry->words[i] = 0;
	entry->size = size;
}

/* @last becomes the entry at @bytes. Returns the end of what was written at @out. */
static uint8_t *pack(uint8_t *out, struct stored_entry *last, const uint8_t *bytes, size_t size)
{
	uint8_t *group = NULL;

	out = varint_write(out, size);
	resize(last, size);
	for (size_t i = 0; i < count_words(size); i++) {
		uint32_t word = 0;
		int32_t difference;

		memcpy(&word, bytes + i * sizeof(word), MIN(sizeof(word), size - i * sizeof(word)));
		difference = word - last->words[i];
		last->words[i] = word;
		if (i % GROUP_WORDS == 0) {
			group = out++;
			*group = 0;
		}
		if (difference) {
			*group |= 1 << i % GROUP_WORDS;
			out = varint_write(out, zigzag(difference));
		}
	}
	return out;
}

/* These bytes are our own, so the number is whole. */
static uint64_t take_varint(const uint8_t **in)
{
	uint64_t value = 0;

	*in = varint_read(*in, *in + VARINT_MAX_BYTES, &value) ?: *in;
	return value;
}

/* @entry is the one before that at @in, and becomes it. Returns its end. */
static const uint8_t *unpack(const uint8_t *in, struct stored_entry *entry)
{
	resize(entry, take_varint(&in));
	for (size_t first = 0; first < count_words(entry->size); first += GROUP_WORDS) {
		for (unsigned int group = *in++; group; group &= group - 1)
			entry->words[first + __builtin_ctz(group)] += unzigzag(take_varint(&in));
	}
	return in;
}

static void add_page(struct entry_store *store)
{
	if (store->nr_pages) {
		struct store_page *full = &store->pages[store->nr_pages - 1];

		full->bytes = xreallocarray(full->bytes, store->used, 1);
	}
	store->pages = xgrow(store->pages, &store->pages_capacity, ++store->nr_pages,
			     sizeof(*store->pages));
	store->used = 0;
	store->capacity = 0;
}

void entry_store_add(struct entry_store *store, const void *entry, size_t size, uint32_t id)
{
	uint32_t index = (store->count++ - store->forgotten) % STORE_PAGE_ENTRIES;
	size_t most = VARINT_MAX_BYTES + count_words(size) * MAX_BYTES_PER_WORD;
	struct store_page *page;

	if (!index)
		add_page(store);
	page = &store->pages[store->nr_pages - 1];
	if (index % STORE_RUN_ENTRIES == 0) {
		page->runs[index / STORE_RUN_ENTRIES] = store->used;
		store->last.size = 0;
	}
	page->bytes = xgrow(page->bytes, &store->capacity, store->used + most, 1);
	store->used = pack(page->bytes + store->used, &store->last, entry, size) - page->bytes;
	entry_store_set_id(store, store->count, id);
}

void entry_store_get(const struct entry_store *store, uint32_t file_id, struct stored_entry *entry)
{
	uint32_t index = file_id - store->forgotten - 1;
	const struct store_page *page = &store->pages[index / STORE_PAGE_ENTRIES];
	const uint8_t *in =
		page->bytes + page->runs[index % STORE_PAGE_ENTRIES / STORE_RUN_ENTRIES];

	entry->size = 0;
	for (uint32_t i = 0; i <= index % STORE_RUN_ENTRIES; i++)
		in = unpack(in, entry);
}

void entry_store_set_id(struct entry_store *store, uint32_t file_id, uint32_t id)
{
	uint32_t index = file_id - store->forgotten - 1;
	struct store_page *page = &store->pages[index / STORE_PAGE_ENTRIES];

	page->ids = page->ids ?: xcalloc(STORE_PAGE_ENTRIES, sizeof(*page->ids));
	page->ids[index % STORE_PAGE_ENTRIES] = id;
}

void entry_store_forget_ids(struct entry_store *store)
{
	for (size_t i = 0; i < store->nr_pages; i++) {
		free(store->pages[i].ids);
		store->pages[i].ids = NULL;
	}
}

void entry_store_forget(struct entry_store *store)
{
	entry_store_forget_ids(store);
	for (size_t i = 0; i < store->nr_pages; i++)
		free(store->pages[i].bytes);
	free(store->pages);
	store->pages = NULL;
	store->nr_pages = 0;
	store->pages_capacity = 0;
	store->forgotten = store->count;
}
