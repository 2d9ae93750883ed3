/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The entries of one kind that a file has given, and the dictionary's id for each. A file may refer
 * to one that has long been collected, so all are kept here too, packed into about ten bytes.
 */
#ifndef FILE_ENTRY_STORE_H
#define FILE_ENTRY_STORE_H

#include <stddef.h>
#include <stdint.h>

#include "layout/capture_file.h"

#define STORE_MAX_WORDS (FILE_MAX_STRING_BYTES / 4)
#define STORE_PAGE_ENTRIES 1024
/* Each entry is packed as its differences from the one before, which start afresh with each run. */
#define STORE_RUN_ENTRIES 16

/* With the file's ids in it. */
struct stored_entry {
	size_t size;
	uint32_t words[STORE_MAX_WORDS] __attribute__((aligned(8)));
};

struct store_page {
	uint32_t *ids; /* NULL while none is known */
	uint8_t *bytes;
	uint32_t runs[STORE_PAGE_ENTRIES / STORE_RUN_ENTRIES]; /* where each starts in @bytes */
};

/* All zero is empty. It has the file's ids from @forgotten + 1 to @count. */
struct entry_store {
	uint32_t forgotten;
	uint32_t count;

	/* private: */
	struct store_page *pages;
	size_t nr_pages;
	size_t pages_capacity;
	size_t used; /* of the last page's bytes */
	size_t capacity;
	struct stored_entry last;
};

/* @entry gets the file's next id, and is @id in the dictionary. */
void entry_store_add(struct entry_store *store, const void *entry, size_t size, uint32_t id);
void entry_store_get(const struct entry_store *store, uint32_t file_id, struct stored_entry *entry);

/* The dictionary's id for @file_id, or 0 if that is not known. */
static inline uint32_t entry_store_id(const struct entry_store *store, uint32_t file_id)
{
	uint32_t index = file_id - store->forgotten - 1;
	const uint32_t *ids = store->pages[index / STORE_PAGE_ENTRIES].ids;

	return ids ? ids[index % STORE_PAGE_ENTRIES] : 0;
}

void entry_store_set_id(struct entry_store *store, uint32_t file_id, uint32_t id);
void entry_store_forget_ids(struct entry_store *store);

/* Free all that it holds. The file's ids go on from where they are. */
void entry_store_forget(struct entry_store *store);

#endif
