// SPDX-License-Identifier: GPL-2.0-only
#include "describe/holder.h"

#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/uaccess.h>

#include "describe/grace_period.h"
#include "describe/task.h"
#include "describe/throttles.h"
#include "sleeper_table.h"

/* Every owner field keeps flags in these bits. */
#define OWNER_FLAGS 7UL
/* In an rwsem's owner field, this bit says that the task is just some reader, and may be gone. */
#define RWSEM_READER_OWNED 1UL

static_assert((KONTEND_OWNED_TYPES & KONTEND_TRACED_TYPES) ==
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

/* Is the current task the owner of @lock, which it is about to wait for? */
bool kontend_holder_is_current(const void *lock, unsigned int type)
{
	long offset = owner_offset(type);
	unsigned long owner;

	if (offset < 0)
		return false;
	owner = READ_ONCE(*(const unsigned long *)(lock + offset));
	/* A reader's name can stay in the field after it has left. PREEMPT_RT puts none there. */
	return (owner & ~OWNER_FLAGS) == (unsigned long)current &&
	       (IS_ENABLED(CONFIG_PREEMPT_RT) || !held_by_readers(type, owner));
}

/* Returns the mmap_lock of @task's memory, if @task holds it for writing. @task may be NULL. */
const void *kontend_holder_own_mmap_lock(const struct task_struct *task)
{
	struct mm_struct *mm = task ? READ_ONCE(task->mm) : NULL;
	const unsigned long *field;
	unsigned long owner;

	if (!mm)
		return NULL;
	field = (void *)&mm->mmap_lock + owner_offset(KONTEND_LOCK_RWSEM_WRITE);
	if (get_kernel_nofault(owner, field) || (owner & ~OWNER_FLAGS) != (unsigned long)task ||
	    held_by_readers(KONTEND_LOCK_RWSEM_READ, owner))
		return NULL;
	return &mm->mmap_lock;
}

enum own_wait {
	NO_WAIT,
	WAIT_IS_WON, /* the holder has got the lock that it waited for, and has yet to go on */
	WAIT_GOES_ON,
};

/*
 * Look at the open wait of @holder, whose lock has its owner field at @field. With PREEMPT_RT two
 * types and addresses can mean one lock, so locks are compared by that field.
 */
static enum own_wait find_own_wait(const struct task_struct *holder, unsigned long field)
{
	const struct kontend_wait *wait = kontend_sleepers_find(holder);
	/* Pairs with the release in kontend_wait_open(). */
	u64 id = wait ? smp_load_acquire(&wait->open_id) : 0;
	bool won;

	if (!id)
		return NO_WAIT;
	/* The slot may be getting a new wait, which the check of its id detects. */
	won = data_race(!wait->owned_lock &&
			wait->record.key.lock + owner_offset(wait->record.key.type) == field);
	if (READ_ONCE(wait->task) != holder)
		return NO_WAIT;
	/* Pairs with the smp_wmb() in kontend_wait_open(). */
	smp_rmb();
	if (READ_ONCE(wait->open_id) != id)
		return NO_WAIT;
	return won ? WAIT_IS_WON : WAIT_GOES_ON;
}

static bool sleeps_on_lock(const struct task_struct *task)
{
	const struct kontend_wait *sleep = kontend_sleepers_find_sleep(task);

	return sleep && READ_ONCE(sleep->open_id) &&
	       READ_ONCE(sleep->record.key.type) != KONTEND_LOCK_SLEEP;
}

static u8 holder_state(struct task_struct *holder, enum own_wait own_wait, bool has_table)
{
	u64 cgroup_id;

	if (own_wait == WAIT_GOES_ON)
		return KONTEND_HOLDER_LOCK_WAIT;
	if (READ_ONCE(holder->on_cpu))
		return KONTEND_HOLDER_RUNNING;
	/* A mutex is handed over just before its new holder is woken. */
	if (task_is_running(holder) || own_wait == WAIT_IS_WON)
		return kontend_throttles_stop(holder, &cgroup_id) ? KONTEND_HOLDER_THROTTLED :
								    KONTEND_HOLDER_PREEMPTED;
	if (kontend_grace_period_awaited(holder))
		return KONTEND_HOLDER_RCU;
	if (has_table && sleeps_on_lock(holder))
		return KONTEND_HOLDER_LOCK_WAIT;
	return holder->in_iowait ? KONTEND_HOLDER_IO : KONTEND_HOLDER_ASLEEP;
}

static bool still_owns(const struct task_struct *holder, unsigned long field)
{
	unsigned long owner;

	return !get_kernel_nofault(owner, (unsigned long *)field) &&
	       (owner & ~OWNER_FLAGS) == (unsigned long)holder;
}

/* Returns the live task that owns @key's lock, or notes that readers hold it. */
static __always_inline struct task_struct *read_owner(struct kontend_key *key)
{
	long offset = owner_offset(key->type);
	struct task_struct *holder;
	unsigned long owner;

	if (offset < 0 ||
	    get_kernel_nofault(owner, (unsigned long *)(unsigned long)(key->lock + offset)))
		return NULL;
	if (held_by_readers(key->type, owner)) {
		key->holder_state = KONTEND_HOLDER_READERS;
		return NULL;
	}
	holder = (struct task_struct *)(owner & ~OWNER_FLAGS);
	return kontend_task_is_live(holder) ? holder : NULL;
}

/* As kontend_holder_find(), for a wait that has no slot. @has_table: the sleeper table exists. */
struct task_struct *kontend_holder_find_untimed(struct kontend_key *key, bool has_table)
{
	struct task_struct *holder = read_owner(key);

	if (holder)
		kontend_holder_set(key, holder, has_table);
	return holder;
}

/*
 * Fill in @key's holder, which must be zero, and return it if there is one. Under
 * rcu_read_lock(). The lock may have been freed, if @waiter is not current.
 */
struct task_struct *kontend_holder_find(struct kontend_key *key, const struct task_struct *waiter)
{
	unsigned long field = key->lock + owner_offset(key->type);
	struct task_struct *holder = read_owner(key);
	enum own_wait own_wait;

	if (!holder)
		return NULL;
	own_wait = find_own_wait(holder, field);
	/* A waiter is its own holder only in a deadlock. */
	if (holder == waiter && own_wait != WAIT_GOES_ON)
		return NULL;
	/* The holder may have let go of this lock before it began to wait for another. */
	if (own_wait == WAIT_GOES_ON && !still_owns(holder, field))
		return NULL;
	kontend_task_describe(&key->holder, holder);
	key->holder_state = holder_state(holder, own_wait, true);
	return holder;
}

/*
 * Make @holder the holder in the @key of an application's lock. @has_table says whether the
 * sleeper table exists. Needs RCU.
 */
void kontend_holder_set(struct kontend_key *key, struct task_struct *holder, bool has_table)
{
	enum own_wait own_wait = has_table && kontend_sleepers_find(holder) ? WAIT_GOES_ON :
									      NO_WAIT;

	kontend_task_describe(&key->holder, holder);
	key->holder_state = holder_state(holder, own_wait, has_table);
}

/* Returns the id of the cgroup whose quota stops @key's holder now, or 0. Needs RCU. */
u64 kontend_holder_throttled_by(const struct kontend_key *key)
{
	struct task_struct *holder = NULL;
	u64 cgroup_id;

	if (key->holder_state == KONTEND_HOLDER_THROTTLED)
		holder = pid_task(find_pid_ns(key->holder.tid, &init_pid_ns), PIDTYPE_PID);
	return holder && kontend_throttles_stop(holder, &cgroup_id) ? cgroup_id : 0;
}
