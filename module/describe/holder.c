// SPDX-License-Identifier: GPL-2.0-only
#include "describe/holder.h"

#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/uaccess.h>

#include "describe/task.h"
#include "source/pending.h"

/* Every owner field keeps flags in these bits. */
#define OWNER_FLAGS 7UL
/* In an rwsem's: the task is only some reader, and may be long gone. */
#define RWSEM_READER_OWNED 1UL

/* Where a lock of this type keeps its owner, or -1. */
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
	/* With PREEMPT_RT a writer's wait as such is only for the readers to leave. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return type == KONTEND_LOCK_RWSEM_WRITE;
	return (type == KONTEND_LOCK_RWSEM_READ || type == KONTEND_LOCK_RWSEM_WRITE) &&
	       (owner & RWSEM_READER_OWNED);
}

static u8 holder_state(const struct task_struct *holder)
{
	if (kontend_pending_find(holder))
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
	/* A running waiter that owns the lock was just handed it; a sleeping one is stuck. */
	if ((holder == waiter && task_is_running(waiter)) || !kontend_task_is_live(holder))
		return NULL;
	kontend_task_describe(&key->holder, holder);
	key->holder_state = holder_state(holder);
	return holder;
}
