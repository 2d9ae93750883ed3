// SPDX-License-Identifier: GPL-2.0-only
#include "describe/holder.h"

#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/uaccess.h>

#include "describe/task.h"
#include "sleeper_table.h"

/* Every owner field keeps flags in these bits. */
#define OWNER_FLAGS 7UL
/* In an rwsem's owner field, this bit says that the task is just some reader, and may be gone. */
#define RWSEM_READER_OWNED 1UL

static_assert((KONTEND_OWNED_TYPES & KONTEND_KERNEL_TYPES) ==
		      (BIT(KONTEND_LOCK_MUTEX) | BIT(KONTEND_LOCK_RWSEM_READ) |
		       BIT(KONTEND_LOCK_RWSEM_WRITE) | BIT(KONTEND_LOCK_RT_MUTEX)),
	      "owner_offset() needs a case for each type that has an owner");

/* Returns the offset of the owner field in a lock of @type, or -1 if it has none. */
static long owner_offset(unsigned int type)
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

static bool held_by_readers(unsigned int type, unsigned long owner)
{
	/* With PREEMPT_RT a wait of this type only covers waiting for the readers to leave. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return type == KONTEND_LOCK_RWSEM_WRITE;
	return (type == KONTEND_LOCK_RWSEM_READ || type == KONTEND_LOCK_RWSEM_WRITE) &&
	       (owner & RWSEM_READER_OWNED);
}

static u8 holder_state(const struct task_struct *holder)
{
	if (kontend_sleepers_find(holder))
		return KONTEND_HOLDER_LOCK_WAIT;
	if (READ_ONCE(holder->on_cpu))
		return KONTEND_HOLDER_RUNNING;
	if (task_is_running(holder))
		return KONTEND_HOLDER_PREEMPTED;
	return holder->in_iowait ? KONTEND_HOLDER_IO : KONTEND_HOLDER_ASLEEP;
}

/*
 * Fill in @key's holder, which must be zero, and return it if there is one. Under
 * rcu_read_lock(). The lock may have been freed, if @waiter is not current.
 */
struct task_struct *kontend_holder_find(struct kontend_key *key, const struct task_struct *waiter)
{
	long offset = owner_offset(key->type);
	struct task_struct *holder;
	unsigned long owner;

	if (offset < 0 || get_kernel_nofault(owner, (unsigned long *)(key->lock + offset)))
		return NULL;
	if (held_by_readers(key->type, owner)) {
		key->holder_state = KONTEND_HOLDER_READERS;
		return NULL;
	}

	holder = (struct task_struct *)(owner & ~OWNER_FLAGS);
	/* A running waiter that owns the lock was just handed it; a sleeping one is deadlocked. */
	if ((holder == waiter && task_is_running(waiter)) || !kontend_task_is_live(holder))
		return NULL;
	kontend_task_describe(&key->holder, holder);
	key->holder_state = holder_state(holder);
	return holder;
}
