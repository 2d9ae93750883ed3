/* SPDX-License-Identifier: GPL-2.0-only */
/* An application's locks, which its system calls wait for. */
#ifndef KONTEND_DESCRIBE_SLEEP_CALL_H
#define KONTEND_DESCRIBE_SLEEP_CALL_H

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "describe/futex.h"
#include "describe/sleep.h"

enum kontend_call_kind {
	KONTEND_CALL_OTHER,
	KONTEND_CALL_FUTEX,
	KONTEND_CALL_FUTEX2, /* futex_wait(), whose arguments differ */
	KONTEND_CALL_RESTART,
	KONTEND_CALL_EPOLL,
	KONTEND_CALL_FLOCK,
	KONTEND_CALL_FCNTL,
	KONTEND_CALL_SEMOP,
};

#define KONTEND_NR_CALLS 456

/* The kind of each system call, by its number in a 64-bit and in a 32-bit program. */
extern const u8 kontend_call_kinds[2][KONTEND_NR_CALLS];

static __always_inline enum kontend_call_kind kontend_call_kind(struct task_struct *task,
								struct pt_regs *regs)
{
	unsigned int number = syscall_get_nr(task, regs);

	if (number >= KONTEND_NR_CALLS)
		return KONTEND_CALL_OTHER;
	if (unlikely(!(syscall_get_arch(task) & __AUDIT_ARCH_64BIT)))
		return kontend_call_kinds[1][number];
	return kontend_call_kinds[0][number];
}

void kontend_sleep_call_read_rare(struct kontend_sleep *sleep, enum kontend_call_kind kind);
void kontend_sleep_call_describe(struct kontend_sleep *sleep);

/* Is the current task's call of @kind one that only a mark on its stack could make a lock wait? */
static __always_inline bool kontend_call_looks_idle(enum kontend_call_kind kind,
						    struct pt_regs *regs)
{
	unsigned long arguments[6];

	if (kind != KONTEND_CALL_FUTEX)
		return kind == KONTEND_CALL_EPOLL;
	syscall_get_arguments(current, regs, arguments);
	return kontend_futex_looks_idle(arguments[1], arguments[2]);
}

/* Set @sleep's call, and its type as far as that tells. The sleep is interruptible. */
static __always_inline void kontend_sleep_call_read(struct kontend_sleep *sleep,
						    enum kontend_call_kind kind)
{
	unsigned long arguments[6] = {};

#ifdef CONFIG_CGROUPS
	/* A cgroup's freezer stops a task whose registers still tell of the call that it left. */
	if (unlikely(sleep->task->frozen))
		return;
#endif
	if (kind == KONTEND_CALL_FUTEX) {
		syscall_get_arguments(sleep->task, sleep->regs, arguments);
		kontend_futex_guess(sleep, arguments[0], arguments[1], arguments[2]);
	} else if (kind == KONTEND_CALL_EPOLL) {
		sleep->call.by_marks = true;
	} else {
		kontend_sleep_call_read_rare(sleep, kind);
	}
	sleep->key.type = sleep->call.type;
}

#endif
