// SPDX-License-Identifier: GPL-2.0-only
#include "describe/futex.h"

#include <linux/futex.h>
#include <linux/pid_namespace.h>
#include <linux/threads.h>

#include "describe/holder.h"
#include "shared/sleep_marks.h"

/* In a lock of three states, this one says that it is held and has waiters. */
#define CONTENDED 2
/* glibc's rwlock has this value while writers wait. */
#define WRITERS_CONTENDED 3

#define GLIBC_MUTEX_OWNER 8
#define GLIBC_RWLOCK_PHASE_FUTEX 8
#define GLIBC_RWLOCK_PADDING 16
#define GLIBC_RWLOCK_WRITER 24
#define GLIBC_RWLOCK_WRITE_PHASE BIT(0)
#define GLIBC_RWLOCK_WRITE_LOCKED BIT(1)
/* musl's plain mutex holds this in place of its owner. */
#define MUSL_ANONYMOUS_OWNER 16
/* The lock of its streams holds this beside its owner. */
#define MUSL_STDIO_WAITERS BIT(30)
/* musl's condition variable sleeps on a word in the waiter's own frame. */
#define MUSL_NODE_BYTES 256
/* Its join sleeps on a word this far into a thread's block, which starts with its own address. */
#define MUSL_JOIN_OFFSET (IS_ENABLED(CONFIG_X86) ? 56 : 40)
/* The thread's id lies this far before that word. */
#define MUSL_JOIN_TID 8

/* Rust's RwLock is a state, on which readers sleep, and then a counter, on which writers do. */
#define RUST_WRITE_LOCKED GENMASK(29, 0)
#define RUST_READERS_WAITING BIT(30)
#define RUST_WRITERS_WAITING BIT(31)
#define RUST_LIKELY_READERS 1024

static bool is_thread_id(u32 value)
{
	return value && value < PID_MAX_LIMIT;
}

/* The thread that the sleeper calls @tid, or NULL. Needs RCU. */
static struct task_struct *find_thread(const struct kontend_sleep *sleep, u32 tid)
{
	struct pid_namespace *ns = task_active_pid_ns(sleep->task);
	struct task_struct *task;

	if (!ns || !is_thread_id(tid))
		return NULL;
	task = pid_task(find_pid_ns(tid, ns), PIDTYPE_PID);
	return task && (sleep->call.shared || task->tgid == sleep->task->tgid) ? task : NULL;
}

/* The id of the owner, if the futex looks like a glibc mutex that is held; else 0. */
static u32 glibc_mutex_owner(const struct kontend_sleep *sleep)
{
	union {
		u64 both;
		struct {
			u32 owner, users;
		};
	} words;

	if (!kontend_user_memory_get(sleep->memory, words.both,
				     sleep->call.futex + GLIBC_MUTEX_OWNER))
		return 0;
	return is_thread_id(words.owner) && is_thread_id(words.users) ? words.owner : 0;
}

/* glibc's join waits for a thread's id to be cleared, and in a container that can be 2 or 3. */
static bool is_join(const struct kontend_sleep *sleep)
{
	u64 block = sleep->call.futex - MUSL_JOIN_OFFSET, self;
	struct task_struct *task;
	bool found = false;
	u32 tid;

	if (sleep->call.shared) {
		rcu_read_lock();
		task = find_thread(sleep, sleep->call.value);
		found = task &&
			READ_ONCE(task->clear_child_tid) == u64_to_user_ptr(sleep->call.futex);
		rcu_read_unlock();
	}
	/* A program's data also starts with a word that points to itself. */
	return found ||
	       (kontend_user_memory_get(sleep->memory, self, block) && self == block &&
		kontend_user_memory_get(sleep->memory, tid, sleep->call.futex - MUSL_JOIN_TID) &&
		is_thread_id(tid));
}

/* Is the word at @offset from the futex equal to @expected? */
static bool has_word(const struct kontend_sleep *sleep, int offset, u32 expected)
{
	u32 word;

	return kontend_user_memory_get(sleep->memory, word, sleep->call.futex + offset) &&
	       word == expected;
}

/* glibc's barrier counts arrivals, so one of two threads waits on a 2 in its second round. */
static bool is_barrier(const struct kontend_sleep *sleep)
{
	return has_word(sleep, 4, CONTENDED) && has_word(sleep, -4, CONTENDED + 1);
}

/* The type of a wait on a 2 or a 3, if that is inside what looks like glibc's rwlock; else 0. */
static unsigned int glibc_rwlock_type(const struct kontend_sleep *sleep)
{
	u64 lock = kontend_futex_lock(&sleep->call, KONTEND_LOCK_PTHREAD_RWLOCK_READ), padding;
	u32 readers;

	if (!kontend_user_memory_get(sleep->memory, readers, lock) ||
	    !(readers & (GLIBC_RWLOCK_WRITE_PHASE | GLIBC_RWLOCK_WRITE_LOCKED)) ||
	    !kontend_user_memory_get(sleep->memory, padding, lock + GLIBC_RWLOCK_PADDING) ||
	    padding)
		return 0;
	return sleep->call.futex == lock + GLIBC_RWLOCK_PHASE_FUTEX &&
			       sleep->call.value == WRITERS_CONTENDED ?
		       KONTEND_LOCK_PTHREAD_RWLOCK_READ :
		       KONTEND_LOCK_PTHREAD_RWLOCK_WRITE;
}

/* The type of a wait on a 2, or on a 3 by the wall clock, which is how glibc waits by default. */
static unsigned int contended_type(const struct kontend_sleep *sleep, u32 op)
{
	const struct kontend_sleep_call *call = &sleep->call;

	/* Only a join's futex is shared without being asked to be. */
	if (call->value == CONTENDED && glibc_mutex_owner(sleep) &&
	    !(call->shared && is_join(sleep)))
		return KONTEND_LOCK_PTHREAD_MUTEX;
	if (call->futex - user_stack_pointer(sleep->regs) < MUSL_NODE_BYTES || is_join(sleep))
		return KONTEND_LOCK_SLEEP;
	if (!(op & FUTEX_CLOCK_REALTIME))
		return is_barrier(sleep) ? KONTEND_LOCK_SLEEP : KONTEND_LOCK_FUTEX;
	return glibc_rwlock_type(sleep) ?:
		       (call->value == CONTENDED ? KONTEND_LOCK_FUTEX : KONTEND_LOCK_SLEEP);
}

/* Does @state look like that of a Rust RwLock that is held, with the waiters in @waiting? */
static bool is_rust_rwlock(u32 state, u32 waiting)
{
	u32 holders = state & RUST_WRITE_LOCKED;

	return (state & waiting) &&
	       (holders == RUST_WRITE_LOCKED ||
		(holders && holders < RUST_LIKELY_READERS && (state & RUST_WRITERS_WAITING)));
}

/* All ones is also what a parked thread waits on, so then only a mark can tell a lock. */
static void guess_rust_rwlock(struct kontend_sleep *sleep)
{
	struct kontend_sleep_call *call = &sleep->call;
	u32 state = call->value;

	if (!is_rust_rwlock(state, RUST_READERS_WAITING)) {
		if (!kontend_user_memory_get(sleep->memory, state, call->futex - sizeof(state)) ||
		    !is_rust_rwlock(state, RUST_WRITERS_WAITING) ||
		    (state == U32_MAX && call->value == CONTENDED))
			return;
		call->futex -= sizeof(state);
	}
	if (state != U32_MAX)
		call->type = KONTEND_LOCK_FUTEX;
}

/* Set the types in @sleep's call, which was a futex() with @op. */
void kontend_futex_guess_type(struct kontend_sleep *sleep, u32 op)
{
	struct kontend_sleep_call *call = &sleep->call;
	u32 command = op & FUTEX_CMD_MASK, value = call->value;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		call->type = KONTEND_LOCK_PTHREAD_MUTEX;
		call->condition_type = KONTEND_LOCK_PTHREAD_MUTEX;
	} else if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
		return;
	} else if ((value & FUTEX_WAITERS) && is_thread_id(value & FUTEX_TID_MASK)) {
		/* A robust mutex is always shared. musl's other locks look like its mutexes. */
		call->type = call->shared || value == (FUTEX_WAITERS | MUSL_ANONYMOUS_OWNER) ?
				     KONTEND_LOCK_PTHREAD_MUTEX :
				     KONTEND_LOCK_FUTEX;
		call->condition_type = KONTEND_LOCK_PTHREAD_MUTEX;
	} else if (op == FUTEX_WAIT_PRIVATE && is_thread_id(value ^ MUSL_STDIO_WAITERS)) {
		call->type = KONTEND_LOCK_FUTEX;
	} else if (value == CONTENDED ||
		   (value == WRITERS_CONTENDED && (op & FUTEX_CLOCK_REALTIME))) {
		call->type = contended_type(sleep, op);
		/* glibc's condition variable itself waits with a bitset. */
		if (command == FUTEX_WAIT && call->type != KONTEND_LOCK_SLEEP)
			call->condition_type = KONTEND_LOCK_PTHREAD_MUTEX;
	}
	if (op == FUTEX_WAIT_BITSET_PRIVATE && call->type != KONTEND_LOCK_PTHREAD_MUTEX)
		guess_rust_rwlock(sleep);
}

static u32 mutex_owner(const struct kontend_sleep *sleep)
{
	u32 word;

	if (sleep->call.value == CONTENDED)
		return glibc_mutex_owner(sleep);
	if (!kontend_user_memory_get(sleep->memory, word, sleep->call.futex))
		return 0;
	word &= FUTEX_TID_MASK;
	return word == MUSL_ANONYMOUS_OWNER && sleep->call.value ? 0 : word;
}

static u32 rwlock_writer(struct kontend_sleep *sleep)
{
	u32 readers, writer;

	if (!kontend_user_memory_get(sleep->memory, readers, sleep->key.lock) ||
	    !kontend_user_memory_get(sleep->memory, writer, sleep->key.lock + GLIBC_RWLOCK_WRITER))
		return 0;
	/* A writer that waits for the readers to leave has set that bit already. */
	if (!writer && sleep->key.type == KONTEND_LOCK_PTHREAD_RWLOCK_WRITE &&
	    sleep->call.value == CONTENDED)
		sleep->key.holder_state = KONTEND_HOLDER_READERS;
	return readers & GLIBC_RWLOCK_WRITE_LOCKED ? writer : 0;
}

/* Set the address and the holder of the lock in @sleep's memory, once its type is known. */
void kontend_futex_describe(struct kontend_sleep *sleep)
{
	struct kontend_key *key = &sleep->key;
	struct task_struct *holder;
	u32 tid = 0;

	key->lock = kontend_futex_lock(&sleep->call, key->type);
	key->class_kind = key->lock && sleep->call.shared ? KONTEND_CLASS_SHARED :
							    KONTEND_CLASS_PRIVATE;
	key->class_id = sleep->layout;
	if (key->type == KONTEND_LOCK_PTHREAD_MUTEX)
		tid = mutex_owner(sleep);
	else if (kontend_is_glibc_rwlock(&sleep->call, key->type))
		tid = rwlock_writer(sleep);

	rcu_read_lock();
	holder = find_thread(sleep, tid);
	if (holder)
		kontend_holder_set(key, holder, sleep->has_table);
	rcu_read_unlock();
}
