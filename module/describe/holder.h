/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a lock's holder and its state. This takes no lock and cannot fault. */
#ifndef KONTEND_DESCRIBE_HOLDER_H
#define KONTEND_DESCRIBE_HOLDER_H

#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/sched.h>

#include "wait.h"

const void *kontend_holder_own_mmap_lock(const struct task_struct *task);
struct task_struct *kontend_holder_find_untimed(struct kontend_key *key, bool has_table);
struct task_struct *kontend_holder_find(struct kontend_key *key, const struct task_struct *waiter);
void kontend_holder_set(struct kontend_key *key, struct task_struct *holder, bool has_table);
u64 kontend_holder_throttled_by(const struct kontend_key *key);

struct task_struct *__kontend_holder_describe(struct kontend_key *key);
struct task_struct *kontend_holder_describe_mutex(struct kontend_key *key);

/* Where @type is a constant, a mutex gets code that knows where its owner is. */
static __always_inline void kontend_holder_describe(struct kontend_key *key, unsigned int type)
{
	if (__builtin_constant_p(type) && type == KONTEND_LOCK_MUTEX)
		kontend_holder_describe_mutex(key);
	else
		__kontend_holder_describe(key);
}

/* Every owner field keeps flags in these bits. */
#define KONTEND_LOCK_OWNER_FLAGS 7UL
/* In an rwsem's owner field, this bit says that the task is just some reader, and may be gone. */
#define KONTEND_RWSEM_READER_OWNED 1UL

static_assert((KONTEND_OWNED_TYPES & KONTEND_TRACED_TYPES) ==
		      (BIT(KONTEND_LOCK_MUTEX) | BIT(KONTEND_LOCK_RWSEM_READ) |
		       BIT(KONTEND_LOCK_RWSEM_WRITE) | BIT(KONTEND_LOCK_RT_MUTEX)),
	      "kontend_owner_offset() needs a case for each type that has an owner");

/* Returns the offset of the owner field in a lock of @type, or -1 if it has none. */
static __always_inline long kontend_owner_offset(unsigned int type)
{
	switch (type) {
	case KONTEND_LOCK_RT_MUTEX:
		return offsetof(struct rt_mutex_base, owner);
#ifdef CONFIG_PREEMPT_RT
	case KONTEND_LOCK_RWSEM_READ:
	case KONTEND_LOCK_RWSEM_WRITE:
		return offsetof(struct rwbase_rt, rtmutex.owner);
#else
	case KONTEND_LOCK_RWSEM_READ:
	case KONTEND_LOCK_RWSEM_WRITE:
		return offsetof(struct rw_semaphore, owner);
	case KONTEND_LOCK_MUTEX:
		return offsetof(struct mutex, owner);
#endif
	default:
		return -1;
	}
}

static __always_inline bool kontend_held_by_readers(unsigned int type, unsigned long owner)
{
	/* With PREEMPT_RT a wait of this type only covers waiting for the readers to leave. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return type == KONTEND_LOCK_RWSEM_WRITE;
	return (type == KONTEND_LOCK_RWSEM_READ || type == KONTEND_LOCK_RWSEM_WRITE) &&
	       (owner & KONTEND_RWSEM_READER_OWNED);
}

/* Is the current task the owner of @lock, which it is about to wait for? */
static __always_inline bool kontend_holder_is_current(const void *lock, unsigned int type)
{
	long offset = kontend_owner_offset(type);
	unsigned long owner;

	if (offset < 0)
		return false;
	owner = READ_ONCE(*(const unsigned long *)(lock + offset));
	/* A reader's name can stay in the field after it has left. PREEMPT_RT puts none there. */
	return (owner & ~KONTEND_LOCK_OWNER_FLAGS) == (unsigned long)current &&
	       (IS_ENABLED(CONFIG_PREEMPT_RT) || !kontend_held_by_readers(type, owner));
}

#endif
