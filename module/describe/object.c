// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading an object takes thousands of instructions, so each CPU remembers the ids of its latest
 * locks. Another object may since have taken a lock's address. So an entry also has a stamp, from
 * two words that differ between objects, or that point to what RCU frees. Such a pointer can come
 * back only after a grace period, and an entry lasts no longer than one.
 */
#include "describe/object.h"

#include <linux/hash.h>
#include <linux/jbd2.h>
#include <linux/percpu.h>

#include "describe/class.h"
#include "describe/holder.h"
#include "describe/object_read.h"
#include "describe/object_store.h"
#include "describe/sleep_stack.h"

#define SET_BITS 4
#define WAYS 4
/* A new name, or a deletion, shows after at most this long. */
#define MAX_AGE (HZ / 8)
/* In each such time, a CPU reads the objects of only so many new locks that it spins on. */
#define WINDOW (HZ / 16)
#define MAX_NEW_SPINS 64

/* How much longer than those of passing spins the store keeps other objects. */
#define KEEP_BUSY_SPIN (HZ * 1UL)
#define KEEP_SLEEP (HZ * 60UL)
#define KEEP_FILE_LOCK (HZ * 900UL) /* that lock has no other name */

#define NEEDS_STAMP 1
#define NEEDS_OWNER 2 /* to some process the lock may be its mmap_lock or its siglock */
#define NEEDS_CLASS 4 /* it is in no slab */

struct entry {
	u64 lock;
	u64 class_id;
	u32 class_offset;
	u8 class_kind;
	u8 type;
	u8 needs; /* the NEEDS_* checks that vouch for it, beside its slab */
	s16 stamped[2]; /* those words' distances from the lock */
	pid_t tgid; /* it holds only for this process's waits; or 0 */
	u64 id;
	u64 stamp;
	const void *const *cache_field; /* for a lock in a slab, where that names its cache */
	const void *cache;
	unsigned long checked; /* in jiffies, which are much cheaper to ask than RCU is */
	unsigned long expires;
	unsigned long grace_period;
};

struct cache {
	struct entry sets[1 << SET_BITS][WAYS];
	unsigned long window_start;
	unsigned int new_spins;
};

static struct cache __percpu *caches __read_mostly;

static __always_inline bool was_just_checked(const struct entry *entry)
{
	return entry->checked == READ_ONCE(jiffies);
}

/* A lock at the same address and of the same class has the same memory around it. */
static bool has_same_class(const struct entry *entry, const struct kontend_key *key)
{
	return entry->class_kind == key->class_kind && entry->class_id == key->class_id &&
	       entry->class_offset == key->class_offset;
}

/* This shows the same as has_same_class(), before the lock's class is known. */
static __always_inline bool is_in_same_slab(const struct entry *entry)
{
	return READ_ONCE(*entry->cache_field) == entry->cache;
}

static __always_inline u64 read_stamp(const struct entry *entry)
{
	const void *lock = (const void *)(unsigned long)entry->lock;

	return READ_ONCE_NOCHECK(*(const u64 *)(lock + entry->stamped[0])) +
	       rol64(READ_ONCE_NOCHECK(*(const u64 *)(lock + entry->stamped[1])), 32);
}

static __always_inline bool has_same_stamp(const struct entry *entry)
{
	return !(entry->needs & NEEDS_STAMP) || read_stamp(entry) == entry->stamp;
}

static u64 read_object(struct kontend_reading *reading, const struct kontend_key *key,
		       unsigned long keep)
{
	return kontend_object_read(reading, key) ? kontend_object_store(reading, keep) : 0;
}

static noinline u64 fill(struct entry *entry, const struct kontend_key *key,
			 struct task_struct *waiter, unsigned long keep_spin)
{
	struct kontend_reading reading = { .waiter = waiter };
	unsigned int i;

	*entry = (struct entry){
		.lock = key->lock,
		.class_id = key->class_id,
		.class_offset = key->class_offset,
		.class_kind = key->class_kind,
		.type = key->type,
		.needs = NEEDS_CLASS,
		.checked = jiffies,
		.expires = jiffies + MAX_AGE,
		.grace_period = get_state_synchronize_rcu(),
	};
	if (key->class_kind == KONTEND_CLASS_SLAB) {
		entry->cache_field = kontend_class_cache_field(key);
		entry->cache = kontend_class_cache(key->class_id);
		entry->needs = kontend_class_may_be_own(key) ? NEEDS_OWNER : 0;
	}
	entry->id =
		read_object(&reading, key, kontend_type_spins(key->type) ? keep_spin : KEEP_SLEEP);
	entry->tgid = reading.depends_on_waiter ? current->tgid : 0;
	if (entry->id && reading.stamped[0]) {
		for (i = 0; i < ARRAY_SIZE(entry->stamped); i++)
			entry->stamped[i] = (unsigned long)reading.stamped[i] - key->lock;
		entry->stamp = read_stamp(entry);
		entry->needs |= NEEDS_STAMP;
	}
	return entry->id;
}

static bool may_read(const struct kontend_key *key)
{
	struct cache *cache = raw_cpu_ptr(caches);

	if (!kontend_type_spins(key->type))
		return true;
	if (!time_in_range(jiffies, cache->window_start, cache->window_start + WINDOW)) {
		cache->window_start = jiffies;
		cache->new_spins = 0;
	}
	return cache->new_spins++ < MAX_NEW_SPINS;
}

static __always_inline struct entry *set_of(const struct kontend_key *key)
{
	return raw_cpu_ptr(caches)->sets[hash_32(key->lock, SET_BITS)];
}

static __always_inline bool is_for(const struct entry *entry, const struct kontend_key *key)
{
	return entry->lock == key->lock && entry->type == key->type &&
	       (!entry->tgid || entry->tgid == current->tgid);
}

/* Every wait pays for this, and the compiler would not unroll a loop. */
static __always_inline struct entry *look_up(const struct kontend_key *key)
{
	struct entry *set = set_of(key);

	BUILD_BUG_ON(WAYS != 4);
	if (is_for(&set[0], key))
		return kontend_not_null(&set[0]);
	if (is_for(&set[1], key))
		return &set[1];
	if (is_for(&set[2], key))
		return &set[2];
	return is_for(&set[3], key) ? &set[3] : NULL;
}

static u64 add(const struct kontend_key *key, struct task_struct *waiter)
{
	struct entry *set = set_of(key), *entry, *oldest = set;

	if (!may_read(key))
		return 0;
	for (entry = set + 1; entry < set + WAYS; entry++) {
		if (entry->checked < oldest->checked)
			oldest = entry;
	}
	/* A crowd of passing locks must not push out a busy one. */
	if (was_just_checked(oldest) && kontend_type_spins(key->type))
		return 0;
	return fill(oldest, key, waiter, 0);
}

/* @key has a class, and @entry is what look_up() gave for it. */
static noinline u64 find(const struct kontend_key *key, struct task_struct *waiter,
			 struct entry *entry)
{
	if (!entry)
		return add(key, waiter);
	if (!has_same_class(entry, key) || !has_same_stamp(entry))
		return may_read(key) ? fill(entry, key, waiter, 0) : 0;
	if (was_just_checked(entry))
		return entry->id;
	if (time_after(jiffies, entry->expires) || poll_state_synchronize_rcu(entry->grace_period))
		return fill(entry, key, waiter, KEEP_BUSY_SPIN);
	entry->checked = jiffies;
	return entry->id;
}

static noinline u64 describe_afresh(struct kontend_key *key, struct task_struct *waiter,
				    struct entry *entry)
{
	kontend_class_describe(key, waiter);
	return key->class_kind ? find(key, waiter, entry) : 0;
}

/* The stamp lies in the lock's object, so it is read only once the slab is known to be the same. */
static __always_inline bool is_still_valid(const struct entry *entry, const struct kontend_key *key,
					   const struct task_struct *waiter)
{
	if (!entry->needs)
		return is_in_same_slab(entry);
	return !(entry->needs & NEEDS_CLASS) && is_in_same_slab(entry) && has_same_stamp(entry) &&
	       !((entry->needs & NEEDS_OWNER) && kontend_class_own(key, waiter));
}

/* An entry gives the class and the object for less than the class alone would cost. */
u64 __kontend_object_describe(struct kontend_key *key, struct task_struct *waiter)
{
	struct entry *entry = look_up(key);

	if (unlikely(!entry || !was_just_checked(entry) || !is_still_valid(entry, key, waiter)))
		return describe_afresh(key, waiter, entry);
	key->class_id = entry->class_id;
	key->class_offset = entry->class_offset;
	key->class_kind = KONTEND_CLASS_SLAB;
	return entry->id;
}

/* For another context's wait, which the caller must afterwards find to be still open. */
u64 kontend_object_find_remote(const struct kontend_key *key, struct task_struct *waiter)
{
	struct kontend_reading reading = { .waiter = waiter };

	return read_object(&reading, key, KEEP_SLEEP);
}

static u64 find_for(const struct kontend_sleep *sleep, const struct kontend_key *key)
{
	if (!key->lock || !key->class_kind)
		return 0;
	return sleep->task == current ? find(key, current, look_up(key)) :
					kontend_object_find_remote(key, sleep->task);
}

/* Most waiters are in one of the journal's queues. The others have a handle on it. */
static const void *inside_journal(const struct kontend_sleep *sleep)
{
	const handle_t *handle = READ_ONCE(sleep->task->journal_info);
	const void *queue = kontend_sleep_stack_queue(sleep);
	transaction_t *transaction;
	journal_t *journal;

	if (queue || !kontend_follow(transaction, &handle->h_transaction) ||
	    !kontend_follow(journal, &transaction->t_journal))
		return queue;
	return journal;
}

static noinline u64 find_journal(const struct kontend_sleep *sleep)
{
	struct kontend_key key = { .lock = (unsigned long)inside_journal(sleep),
				   .type = KONTEND_LOCK_JOURNAL };
	u64 id;

	kontend_class_describe_remote(&key, NULL);
	id = find_for(sleep, &key);
	return (id & KONTEND_OBJECT_KIND_MASK) == KONTEND_OBJECT_JOURNAL ? id : 0;
}

/* A VMA's writer holds the mmap_lock of that VMA's process. */
static noinline u64 find_vma_process(const struct kontend_sleep *sleep)
{
	const struct kontend_key key = {
		.lock = (unsigned long)kontend_holder_own_mmap_lock(sleep->task),
		.class_kind = KONTEND_CLASS_MMAP_LOCK,
		.type = KONTEND_LOCK_VMA,
	};

	return find_for(sleep, &key);
}

/* For a @sleep whose key is complete. */
u64 kontend_object_of_sleep(const struct kontend_sleep *sleep)
{
	if (sleep->key.type == KONTEND_LOCK_JOURNAL)
		return find_journal(sleep);
	if (sleep->key.type == KONTEND_LOCK_VMA)
		return find_vma_process(sleep);
	return kontend_type_in(sleep->key.type, KONTEND_KERNEL_TYPES) ?
		       find_for(sleep, &sleep->key) :
		       0;
}

/* Make @file the lock in @key. Returns false if it cannot be read. */
bool kontend_object_set_file(struct kontend_key *key, const struct file *file)
{
	struct kontend_reading reading = {};
	struct inode *inode;
	typeof(inode->i_ino) number;

	if (!kontend_peek(inode, &file->f_inode) || !kontend_peek(number, &inode->i_ino) ||
	    !kontend_object_read_file(&reading, file))
		return false;
	key->lock = (unsigned long)inode;
	key->class_kind = KONTEND_CLASS_FILE;
	key->class_id = kontend_object_store(&reading, KEEP_FILE_LOCK);
	key->class_offset = number;
	return true;
}

int __init kontend_objects_init(void)
{
	caches = alloc_percpu(struct cache);
	return caches ? 0 : -ENOMEM;
}

void kontend_objects_exit(void)
{
	free_percpu(caches);
}
