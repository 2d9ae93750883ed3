// SPDX-License-Identifier: GPL-2.0-only
#include "describe/sleep_call.h"

#include <linux/futex.h>
#include <linux/sched/signal.h>
#include <linux/sem.h>

#include "compat.h"
#include "describe/futex.h"
#include "describe/holder.h"
#include "describe/object.h"
#include "describe/sleep_place.h"
#include "describe/sleep_stack.h"

/* Calls from 403 on have one number on every architecture, and older headers lack them. */
#define NR_SEMTIMEDOP_TIME64 420
#define NR_FUTEX_TIME64 422
#define NR_EPOLL_PWAIT2 441
#define NR_FUTEX_WAIT 455
/* Only 32-bit programs have this command. */
#define F_SETLKW64_32BIT 14

/* Waiters for a file lock form a tree, with the lock that is held at its root. */
#define MAX_BLOCKERS 256

const u8 kontend_call_kinds[2][KONTEND_NR_CALLS] = {
	{
		[__NR_futex] = KONTEND_CALL_FUTEX,
		[NR_FUTEX_WAIT] = KONTEND_CALL_FUTEX2,
		[__NR_restart_syscall] = KONTEND_CALL_RESTART,
#ifdef __NR_epoll_wait
		[__NR_epoll_wait] = KONTEND_CALL_EPOLL,
#endif
		[__NR_epoll_pwait] = KONTEND_CALL_EPOLL,
		[NR_EPOLL_PWAIT2] = KONTEND_CALL_EPOLL,
		[__NR_flock] = KONTEND_CALL_FLOCK,
		[__NR_fcntl] = KONTEND_CALL_FCNTL,
		[__NR_semop] = KONTEND_CALL_SEMOP,
		[__NR_semtimedop] = KONTEND_CALL_SEMOP,
	},
	/* i386 and 32-bit ARM agree on these. */
	{
		[0] = KONTEND_CALL_RESTART,
		[55] = KONTEND_CALL_FCNTL,
		[143] = KONTEND_CALL_FLOCK,
		[221] = KONTEND_CALL_FCNTL,
		[240] = KONTEND_CALL_FUTEX,
		[NR_SEMTIMEDOP_TIME64] = KONTEND_CALL_SEMOP,
		[NR_FUTEX_TIME64] = KONTEND_CALL_FUTEX,
		[NR_FUTEX_WAIT] = KONTEND_CALL_FUTEX2,
	},
};

/*
 * A wait with a timeout goes on as restart_syscall() once its process was stopped. Of the calls
 * that do, only a futex's resets the block's function before it sleeps.
 */
static void read_restarted(struct kontend_sleep *sleep)
{
	const struct restart_block *block = &sleep->task->restart_block;
	u32 op = FUTEX_WAIT_BITSET;

	if (kontend_sleep_place((unsigned long)block->fn + 1) != KONTEND_PLACE_NO_RESTART)
		return;
	if (!(block->futex.flags & KONTEND_FUTEX_FLAG_SHARED))
		op |= FUTEX_PRIVATE_FLAG;
	if (block->futex.flags & KONTEND_FUTEX_FLAG_REALTIME)
		op |= FUTEX_CLOCK_REALTIME;
	kontend_futex_guess(sleep, (unsigned long)block->futex.uaddr, op, block->futex.val);
}

/* Do as kontend_sleep_call_read() for the kinds that idle threads seldom sleep in. */
void kontend_sleep_call_read_rare(struct kontend_sleep *sleep, enum kontend_call_kind kind)
{
	unsigned long arguments[6];
	u32 command;

	syscall_get_arguments(sleep->task, sleep->regs, arguments);
	command = arguments[1];
	switch (kind) {
	case KONTEND_CALL_FUTEX2:
		kontend_futex_guess(sleep, arguments[0],
				    FUTEX_WAIT_BITSET | (arguments[3] & FUTEX_PRIVATE_FLAG),
				    arguments[1]);
		break;
	case KONTEND_CALL_RESTART:
		read_restarted(sleep);
		break;
	/* With other commands, these two can sleep until a file server answers. */
	case KONTEND_CALL_FLOCK:
		if (!(command & (LOCK_NB | LOCK_UN)))
			sleep->call.type = KONTEND_LOCK_FILE;
		break;
	case KONTEND_CALL_FCNTL:
		if (command == F_SETLKW || command == F_OFD_SETLKW || command == F_SETLKW64_32BIT)
			sleep->call.type = KONTEND_LOCK_FILE;
		break;
	case KONTEND_CALL_SEMOP:
		sleep->call.type = KONTEND_LOCK_SYSV_SEMAPHORE;
		sleep->call.by_marks = true;
		break;
	default:
		break;
	}
}

/* A file lock knows only the process that took it. */
static void describe_file_holder(struct kontend_sleep *sleep, struct file_lock_core *request)
{
	struct file_lock_core *blocker = request, *next;
	struct task_struct *holder;
	unsigned int steps = 0;
	pid_t pid;

	while (kontend_peek(next, &blocker->flc_blocker) && next && steps++ < MAX_BLOCKERS)
		blocker = next;
	if (next || blocker == request || !kontend_peek(pid, &blocker->flc_pid))
		return;

	rcu_read_lock();
	holder = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_TGID);
	if (holder) {
		kontend_holder_set(&sleep->key, holder, sleep->has_table);
		if (!thread_group_empty(holder))
			sleep->key.holder_state = KONTEND_HOLDER_PROCESS;
	}
	rcu_read_unlock();
}

/* A network file system may wait elsewhere than on the request's own queue. */
static void describe_file_lock(struct kontend_sleep *sleep)
{
	struct wait_queue_head *queue = kontend_sleep_stack_queue(sleep);
	struct file_lock_core *request = container_of(queue, struct file_lock_core, flc_wait);
	struct file *file;
	pid_t pid;

	sleep->key.class_kind = KONTEND_CLASS_TYPE;
	if (queue && kontend_peek(pid, &request->flc_pid) && pid == sleep->task->tgid &&
	    kontend_peek(file, &request->flc_file) && kontend_object_set_file(&sleep->key, file))
		describe_file_holder(sleep, request);
}

/* Of several operations in one call, the first that can block stands for all. */
static void describe_semaphore(struct kontend_sleep *sleep)
{
	struct kontend_key *key = &sleep->key;
	unsigned long arguments[6];
	unsigned int i;
	u16 number = 0;
	s16 change;

	syscall_get_arguments(sleep->task, sleep->regs, arguments);
	for (i = 0; i < min_t(u32, arguments[2], SEMOPM); i++) {
		u64 address = arguments[1] + i * sizeof(struct sembuf);

		if (!kontend_user_memory_get(sleep->memory, number,
					     address + offsetof(struct sembuf, sem_num)) ||
		    !kontend_user_memory_get(sleep->memory, change,
					     address + offsetof(struct sembuf, sem_op)) ||
		    change <= 0)
			break;
	}
	key->class_kind = KONTEND_CLASS_SYSV;
	key->class_id = (u32)arguments[0];
	key->class_offset = number;
}

/* Complete the key of a sleep whose type is an application's, after the walk of its stack. */
void kontend_sleep_call_describe(struct kontend_sleep *sleep)
{
	sleep->key = (struct kontend_key){ .type = sleep->key.type };
	if (sleep->key.type == KONTEND_LOCK_FILE)
		describe_file_lock(sleep);
	else if (sleep->key.type == KONTEND_LOCK_SYSV_SEMAPHORE)
		describe_semaphore(sleep);
	else
		kontend_futex_describe(sleep);
}
