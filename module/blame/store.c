// SPDX-License-Identifier: GPL-2.0-only
#include "blame/store.h"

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
		u32 used; /* in seconds, so that a slot in use is seldom written */
		u32 writes; /* a record can go and come back, so its id does not vouch for a copy */
	} slots[NR_SLOTS];
	u64 records[NR_SLOTS][KONTEND_STORED_BYTES / sizeof(u64)];
} * store __read_mostly;

static struct slot *set_of(u64 id)
{
	return &store->slots[(id >> (64 - SET_BITS)) * WAYS];
}

/* These are only about as long as seconds, which saves a division. */
static __always_inline u32 seconds(void)
{
	return jiffies / roundup_pow_of_two(HZ);
}

/* If the record @id is there, note that it was @used then. */
static __always_inline bool touch(u64 id, u32 used)
{
	struct slot *slot = set_of(id);
	unsigned int way;

	for (way = 0; way < WAYS; way++, slot++) {
		if (likely(READ_ONCE(slot->id) == id)) {
			if (unlikely(READ_ONCE(slot->used) < used))
				WRITE_ONCE(slot->used, used);
			return true;
		}
	}
	return false;
}

/* Of the slots in @set that nobody is writing, the one used longest ago, and its *@id. */
static struct slot *find_oldest(struct slot *set, u64 *id)
{
	struct slot *oldest = NULL, *slot;

	for (slot = set; slot < set + WAYS; slot++) {
		/* A new record is seen with its time. Pairs with the release that commits it. */
		u64 its = smp_load_acquire(&slot->id);

		if (its != BUSY && (!oldest || READ_ONCE(slot->used) < READ_ONCE(oldest->used))) {
			oldest = slot;
			*id = its;
		}
	}
	return oldest;
}

/* Take the place of a record that was not used after @used. Other CPUs may want the same one. */
static struct kontend_record *replace(u64 id, u32 used)
{
	unsigned int tries;
	u64 old = 0;

	for (tries = 0; tries < WAYS; tries++) {
		struct slot *slot = find_oldest(set_of(id), &old);

		if (!slot || READ_ONCE(slot->used) > used)
			break;
		/* Fully ordered; pairs with the second read of the id in kontend_store_read(). */
		if (cmpxchg(&slot->id, old, BUSY) != old)
			continue;
		WRITE_ONCE(slot->used, used);
		WRITE_ONCE(slot->writes, slot->writes + 1);
		return (void *)store->records[slot - store->slots];
	}
	return NULL;
}

/*
 * Returns room for the record @id, which the caller must fill and commit, or NULL if there is
 * nothing to do. Runs inside the guard, while a recorder blames.
 */
struct kontend_record *kontend_store_begin(u64 id)
{
	u32 now = seconds();

	return likely(touch(id, now)) ? NULL : replace(id, now);
}

/* The same for a record that nothing refers to yet. It pushes out none that is in use. */
struct kontend_record *kontend_store_begin_spare(u64 id)
{
	u32 used = seconds() - SPARE_SECONDS;

	return touch(id, used) ? NULL : replace(id, used);
}

/* Something is about to refer to the record @id. Returns @id, or 0 if that is gone. */
u64 kontend_store_keep(u64 id)
{
	return likely(touch(id, seconds())) ? id : 0;
}

void kontend_store_commit(struct kontend_record *record, u64 id)
{
	size_t index = ((void *)record - (void *)store->records) / KONTEND_STORED_BYTES;

	/* Pairs with the acquires in find_oldest() and kontend_store_read(). */
	smp_store_release(&store->slots[index].id, id);
}

/* The caller has a recorder that blames. */
int kontend_store_read(struct kontend_stored *out)
{
	const struct kontend_record *record = (void *)out->record;
	const struct slot *set = set_of(out->id), *slot;

	for (slot = set; (out->id & 1) && slot < set + WAYS; slot++) {
		/* This comes first, so it lacks every write that begins after the id is read. */
		u32 writes = smp_load_acquire(&slot->writes);

		/* Pairs with the release in kontend_store_commit(). */
		if (smp_load_acquire(&slot->id) != out->id)
			continue;
		/* A writer may be at work, which the checks below detect. */
		data_race(memcpy(out->record, store->records[slot - store->slots],
				 sizeof(out->record)));
		/* The copy comes before these checks, as in a seqcount's reader. */
		smp_rmb();
		/* If the record has come back, so has a new count. Pairs with the same release. */
		if (smp_load_acquire(&slot->id) != out->id || READ_ONCE(slot->writes) != writes ||
		    record->size > sizeof(out->record))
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
