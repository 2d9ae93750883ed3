// SPDX-License-Identifier: GPL-2.0-only
#include "describe/holder.h"

#include <linux/uaccess.h>

#include "describe/grace_period.h"
#include "describe/task.h"
#include "describe/throttles.h"
#include "sleeper_table.h"

/* Returns the mmap_lock of @task's memory, if @task holds it for writing. @task may be NULL. */
const void *kontend_holder_own_mmap_lock(const struct task_struct *task)
{
	struct mm_struct *mm = task ? READ_ONCE(task->mm) : NULL;
	const unsigned long *field;
	unsigned long owner;

	if (!mm)
		return NULL;
	field = (void *)&mm->mmap_lock + kontend_owner_offset(KONTEND_LOCK_RWSEM_WRITE);
	if (get_kernel_nofault(owner, field) ||
	    (owner & ~KONTEND_LOCK_OWNER_FLAGS) != (unsigned long)task ||
	    kontend_held_by_readers(KONTEND_LOCK_RWSEM_READ, owner))
		return NULL;
	return &mm->mmap_lock;
}

enum own_wait {
	NO_WAIT,
	WAIT_IS_WON, /* the holder has got the lock that it waited for, and has yet to go on */
	WAIT_GOES_ON,
};

/*
 * Look at the @wait of @holder, which may be NULL, whose lock has its owner field at @field. With PREEMPT_RT two
 * types and addresses can mean one lock, so locks are compared by that field.
 */
static __always_inline enum own_wait check_own_wait(const struct kontend_wait *wait,
						    const struct task_struct *holder,
						    unsigned long field)
{
	/* Pairs with the release in kontend_wait_open(). */
	u64 id = wait ? smp_load_acquire(&wait->open_id) : 0;
	bool won;

	if (!id)
		return NO_WAIT;
	/* The slot may be getting a new wait, which the check of its id detects. */
	won = data_race(wait->owner_field == field);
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

/* @holder is on no CPU, and in no traced wait that goes on. */
static u8 state_off_cpu(struct task_struct *holder, enum own_wait own_wait, bool has_table)
{
	u64 cgroup_id;
	bool is_throttled;

	/* A mutex is handed over just before its new holder is woken. */
	if (task_is_running(holder) || own_wait == WAIT_IS_WON) {
		rcu_read_lock();
		is_throttled = kontend_throttles_stop(holder, &cgroup_id);
		rcu_read_unlock();
		return is_throttled ? KONTEND_HOLDER_THROTTLED : KONTEND_HOLDER_PREEMPTED;
	}
	if (kontend_grace_period_awaited(holder))
		return KONTEND_HOLDER_RCU;
	if (has_table && sleeps_on_lock(holder))
		return KONTEND_HOLDER_LOCK_WAIT;
	return holder->in_iowait ? KONTEND_HOLDER_IO : KONTEND_HOLDER_ASLEEP;
}

static noinline struct task_struct *set_off_cpu(struct kontend_key *key, struct task_struct *holder,
						enum own_wait own_wait, bool has_table)
{
	key->holder_state = state_off_cpu(holder, own_wait, has_table);
	return holder;
}

/* This and its callers make only tail calls, and so save no registers. Returns @holder. */
static __always_inline struct task_struct *set_holder(struct kontend_key *key,
						      struct task_struct *holder,
						      enum own_wait own_wait, bool has_table)
{
	kontend_task_describe(&key->holder, holder);
	if (own_wait == WAIT_GOES_ON)
		key->holder_state = KONTEND_HOLDER_LOCK_WAIT;
	else if (READ_ONCE(holder->on_cpu))
		key->holder_state = KONTEND_HOLDER_RUNNING;
	else
		return set_off_cpu(key, holder, own_wait, has_table);
	return holder;
}

static __always_inline struct task_struct *set_nobody(struct kontend_key *key, u8 state)
{
	key->holder = (struct kontend_task){};
	key->holder_state = state;
	return NULL;
}

/* Unless the lock is known to be @alive, it may have been freed, and then has no owner. */
static __always_inline unsigned long read_field(unsigned long field, bool alive)
{
	unsigned long owner;

	if (alive)
		return READ_ONCE(*(const unsigned long *)field);
	return get_kernel_nofault(owner, (unsigned long *)field) ? 0 : owner;
}

static __always_inline struct task_struct *task_of(unsigned long owner)
{
	return (struct task_struct *)(owner & ~KONTEND_LOCK_OWNER_FLAGS);
}

/* Returns the live task that owns @key's lock. If there is none, this completes @key. */
static __always_inline struct task_struct *read_owner(struct kontend_key *key, unsigned int type,
						      bool alive)
{
	long offset = kontend_owner_offset(type);
	unsigned long owner;

	if (offset < 0)
		return set_nobody(key, KONTEND_HOLDER_UNKNOWN);
	owner = read_field(key->lock + offset, alive);
	if (kontend_held_by_readers(type, owner))
		return set_nobody(key, KONTEND_HOLDER_READERS);
	if (!kontend_task_is_live(task_of(owner)))
		return set_nobody(key, KONTEND_HOLDER_UNKNOWN);
	return task_of(owner);
}

/* As kontend_holder_find(), for a wait that has no slot. @has_table: the sleeper table exists. */
struct task_struct *kontend_holder_find_untimed(struct kontend_key *key, bool has_table)
{
	struct task_struct *holder = read_owner(key, key->type, false);

	if (holder)
		kontend_holder_set(key, holder, has_table);
	return holder;
}

/* @holder was just read from the lock's @field, and has the traced @wait unless that is NULL. */
static __always_inline struct task_struct *
confirm(struct kontend_key *key, struct task_struct *holder, const struct kontend_wait *wait,
	const struct task_struct *waiter, unsigned long field, bool alive)
{
	enum own_wait own_wait = check_own_wait(wait, holder, field);

	/*
	 * The holder may have let go of this lock before it began to wait for another. A waiter is
	 * its own holder only in a deadlock.
	 */
	if (own_wait == WAIT_GOES_ON ? task_of(read_field(field, alive)) != holder :
				       holder == waiter)
		return set_nobody(key, KONTEND_HOLDER_UNKNOWN);
	return set_holder(key, holder, own_wait, true);
}

/* Set @key's holder, and return it if there is one. The lock may have been freed. Needs RCU. */
struct task_struct *kontend_holder_find(struct kontend_key *key, const struct task_struct *waiter)
{
	struct task_struct *holder = read_owner(key, key->type, false);

	return holder ? confirm(key, holder, kontend_sleepers_find(holder), waiter,
				key->lock + kontend_owner_offset(key->type), false) :
			NULL;
}

static noinline struct task_struct *
search_and_confirm(struct kontend_key *key, struct task_struct *holder, unsigned long field)
{
	return confirm(key, holder, kontend_sleepers_find(holder), current, field, true);
}

static __always_inline struct task_struct *describe(struct kontend_key *key, unsigned int type)
{
	unsigned long field = key->lock + kontend_owner_offset(type);
	struct task_struct *holder = read_owner(key, type, true);
	const struct kontend_wait *wait = NULL;

	if (!holder)
		return NULL;
	if (kontend_sleepers_has_traced(holder))
		wait = kontend_not_null(kontend_sleepers_home(holder)->wait);
	else if (kontend_sleepers_may_have(holder))
		return search_and_confirm(key, holder, field);
	return confirm(key, holder, wait, current, field, true);
}

/* The same for a sleeping lock that the current task waits for. Runs inside the guard. */
struct task_struct *__kontend_holder_describe(struct kontend_key *key)
{
	return describe(key, key->type);
}

struct task_struct *kontend_holder_describe_mutex(struct kontend_key *key)
{
	return describe(key, KONTEND_LOCK_MUTEX);
}

/*
 * Make @holder the holder in the @key of an application's lock. @has_table says whether the
 * sleeper table exists. Needs RCU.
 */
void kontend_holder_set(struct kontend_key *key, struct task_struct *holder, bool has_table)
{
	enum own_wait own_wait = has_table && kontend_sleepers_find(holder) ? WAIT_GOES_ON :
									      NO_WAIT;

	set_holder(key, holder, own_wait, has_table);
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
