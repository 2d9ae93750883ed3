// SPDX-License-Identifier: GPL-2.0-only
#include "describe/object_store.h"

#include <linux/hash.h>
#include <linux/jiffies.h>

#include "describe/frame_hash.h"
#include "describe/object_read.h"
#include "describe/task.h"

#define SET_BITS 7
#define WAYS 8
/* A way has this id while it is written. No object's has a kind of 0. */
#define BUSY (KONTEND_OBJECT_KIND_MASK + 1)

static struct set {
	struct way {
		u64 id;
		unsigned long until; /* in jiffies; the way with the earliest is the next to go */
	} ways[WAYS];
	struct stored {
		struct kontend_object object;
		const struct super_block *super;
	} objects[WAYS];
} sets[1 << SET_BITS];

/* Returns the way that has @id, or else the next to go. */
static struct way *choose(struct set *set, u64 id)
{
	struct way *way, *next = set->ways;

	for (way = set->ways; way < set->ways + WAYS; way++) {
		if (READ_ONCE(way->id) == id)
			return way;
		if (READ_ONCE(way->until) < READ_ONCE(next->until))
			next = way;
	}
	return next;
}

/* Keep @reading's object, as if it were needed again in @keep jiffies. Returns its id. */
u64 kontend_object_store(struct kontend_reading *reading, unsigned long keep)
{
	struct kontend_object *object = &reading->object;
	u64 hash = kontend_hash_words((const u64 *)object, sizeof(*object) / sizeof(u64));
	u64 id = (hash & ~KONTEND_OBJECT_KIND_MASK) | object->id, old;
	struct set *set = &sets[hash_64(id, SET_BITS)];
	struct way *way = choose(set, id);
	unsigned long until = jiffies + keep;

	old = READ_ONCE(way->id);
	if (old == id) {
		if (until > READ_ONCE(way->until) + HZ / 2)
			WRITE_ONCE(way->until, until);
		return id;
	}
	/* Fully ordered; pairs with the second read of the id in fetch(). */
	if (old == BUSY || cmpxchg(&way->id, old, BUSY) != old)
		return id;
	if (object->id != KONTEND_OBJECT_PROCESS && reading->waiter) {
		object->task.pid = reading->waiter->tgid;
		object->task.tid = object->task.pid;
	}
	object->id = id;
	set->objects[way - set->ways].object = *object;
	set->objects[way - set->ways].super = reading->super;
	WRITE_ONCE(way->until, until);
	/* Pairs with the acquire in fetch(). */
	smp_store_release(&way->id, id);
	return id;
}

static int fetch(u64 id, struct stored *out)
{
	struct set *set = &sets[hash_64(id, SET_BITS)];
	const struct way *way = choose(set, id);

	/* Pairs with the release in kontend_object_store(). */
	if (!(id & KONTEND_OBJECT_KIND_MASK) || smp_load_acquire(&way->id) != id)
		return -ENOENT;
	/* A writer may be at work, which the check below detects. */
	data_race(*out = set->objects[way - set->ways]);
	/* The copy comes before this check, as in a seqcount's reader. */
	smp_rmb();
	return READ_ONCE(way->id) == id ? 0 : -ENOENT;
}

/* Fill in @out from its id, with the process's id that @ns has. */
int kontend_object_get(struct kontend_object *out, struct pid_namespace *ns)
{
	struct kontend_key key = {};
	struct stored stored;
	int err = fetch(out->id, &stored);

	if (err)
		return err;
	stored.object.size = out->size;
	*out = stored.object;
	if (stored.super && kontend_object_filesystem(stored.super) != out->filesystem)
		out->flags |= KONTEND_OBJECT_UNMOUNTED;
	key.waiter = out->task;
	rcu_read_lock();
	kontend_task_translate(&key, ns);
	rcu_read_unlock();
	out->task = key.waiter;
	return 0;
}

int kontend_object_get_file(struct kontend_file *out)
{
	struct stored stored;

	if ((out->class_id & KONTEND_OBJECT_KIND_MASK) != KONTEND_OBJECT_FILE ||
	    fetch(out->class_id, &stored))
		return -ENOENT;
	out->device = stored.object.device;
	memcpy(out->path, stored.object.path, sizeof(out->path));
	return 0;
}
