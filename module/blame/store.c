// SPDX-License-Identifier: GPL-2.0-only
#include "blame/store.h"

#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#define SET_BITS 10
#define WAYS 4
#define NR_SLOTS (WAYS << SET_BITS)
/* A slot has this id while it is written. A record's id is odd. */
#define BUSY 2
/* A spare record counts as last used this long ago. */
#define SPARE_SECONDS 60

static struct store {
	struct slot {
		u64 id;
		unsigned long used; /* in seconds, so that a slot in use is seldom written */
	} slots[NR_SLOTS];
	u64 records[NR_SLOTS][KONTEND_STORED_BYTES / sizeof(u64)];
} * store __read_mostly;

static struct slot *set_of(u64 id)
{
	return &store->slots[hash_64(id, SET_BITS) * WAYS];
}

/* If the record @id is there, note that it was @used then. */
static __always_inline bool touch(u64 id, unsigned long used)
{
	struct slot *set = set_of(id), *slot;

	for (slot = set; slot < set + WAYS; slot++) {
		if (likely(READ_ONCE(slot->id) == id)) {
			if (unlikely(READ_ONCE(slot->used) < used))
				WRITE_ONCE(slot->used, used);
			return true;
		}
	}
	return false;
}

/* Take the place of a record that was not used after @used. */
static struct kontend_record *replace(u64 id, unsigned long used)
{
	struct slot *set = set_of(id), *oldest = set, *slot;
	u64 old;

	for (slot = set; slot < set + WAYS; slot++) {
		if (READ_ONCE(slot->used) < READ_ONCE(oldest->used))
			oldest = slot;
	}
	if (READ_ONCE(oldest->used) > used)
		return NULL;
	old = READ_ONCE(oldest->id);
	/* Fully ordered; pairs with the second read of the id in kontend_store_read(). */
	if (old == BUSY || cmpxchg(&oldest->id, old, BUSY) != old)
		return NULL;
	WRITE_ONCE(oldest->used, used);
	return (void *)store->records[oldest - store->slots];
}

/*
 * Returns room for the record @id, which the caller must fill and commit, or NULL if there is
 * nothing to do. Runs inside the guard, while a recorder blames.
 */
struct kontend_record *kontend_store_begin(u64 id)
{
	unsigned long now = jiffies / HZ;

	return likely(touch(id, now)) ? NULL : replace(id, now);
}

/* The same for a record that nothing refers to yet. It pushes out none that is in use. */
struct kontend_record *kontend_store_begin_spare(u64 id)
{
	unsigned long used = jiffies / HZ - SPARE_SECONDS;

	return touch(id, used) ? NULL : replace(id, used);
}

/* Something is about to refer to the record @id. Returns false if that is gone. */
bool kontend_store_keep(u64 id)
{
	return touch(id, jiffies / HZ);
}

void kontend_store_commit(struct kontend_record *record, u64 id)
{
	size_t index = ((void *)record - (void *)store->records) / KONTEND_STORED_BYTES;

	/* Pairs with the acquire in kontend_store_read(). */
	smp_store_release(&store->slots[index].id, id);
}

/* The caller has a recorder that blames. */
int kontend_store_read(struct kontend_stored *out)
{
	const struct kontend_record *record = (void *)out->record;
	const struct slot *set = set_of(out->id), *slot;

	for (slot = set; (out->id & 1) && slot < set + WAYS; slot++) {
		/* Pairs with the release in kontend_store_commit(). */
		if (smp_load_acquire(&slot->id) != out->id)
			continue;
		/* A writer may be at work, which the check below detects. */
		data_race(memcpy(out->record, store->records[slot - store->slots],
				 sizeof(out->record)));
		/* The copy comes before this check, as in a seqcount's reader. */
		smp_rmb();
		if (READ_ONCE(slot->id) != out->id || record->size > sizeof(out->record))
			break;
		memset((void *)out->record + record->size, 0, sizeof(out->record) - record->size);
		return 0;
	}
	return -ENOENT;
}

size_t kontend_store_bytes(void)
{
	return PAGE_ALIGN(sizeof(*store));
}

int kontend_store_alloc(void)
{
	store = vzalloc(sizeof(*store));
	return store ? 0 : -ENOMEM;
}

void kontend_store_free(void)
{
	vfree(store);
}
