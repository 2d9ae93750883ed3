/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding out what a thread sleeps on. The thread is either the current one, on its way into the
 * scheduler and inside the guard; or another, which a scan looks at. That one may wake meanwhile,
 * so it is read by means that cannot fault, and the scan checks afterwards that it did not.
 */
#ifndef KONTEND_DESCRIBE_SLEEP_H
#define KONTEND_DESCRIBE_SLEEP_H

#include <linux/ptrace.h>
#include <linux/sched.h>

#include "describe/user_memory.h"
#include "describe/walk_cache.h"
#include "wait.h"

/* Why the walk of an application's stack ended. */
enum kontend_walk_end {
	KONTEND_WALK_WHOLE,
	KONTEND_WALK_CUT,
	KONTEND_WALK_NO_RULE,
};

struct kontend_sleep {
	/* The caller sets these. */
	struct task_struct *task;
	struct pt_regs *regs; /* with which it entered the kernel; NULL if it is no application */
	struct kontend_user_memory *memory; /* NULL for the current task */
	struct kontend_walk_cache *cache; /* this CPU's, for the current task; else NULL */
	/* The innermost part of its kernel stack, which holds any wait queue entry of this sleep. */
	const unsigned long *stack;
	const unsigned long *stack_end;
	bool has_table; /* the sleeper table exists */
	bool wants_idle; /* a sleep on no lock needs its whole stack too */
	bool is_holder; /* the thread does not sleep, but lets go of a lock */
	bool held_kernel_lock; /* that lock is known to be the kernel's */
	unsigned int depth; /* of application frames; more than KONTEND_MARKED_FRAMES */

	struct kontend_sleep_call call;
	u64 layout;
	/* The lock, its class, its type and its holder. The type starts as KONTEND_LOCK_SLEEP. */
	struct kontend_key key;

	/* The application's frames, and its registers in the last if that has no rule. */
	enum kontend_walk_end end;
	unsigned int nr_frames;
	u64 sp, fp, lr;
	const u64 *frames; /* @walked, or a cached walk's */
	struct kontend_frame_hashes hashes; /* valid unless @nr_frames is 0 */
	u64 walked[KONTEND_MAX_STACK_DEPTH];
};

static __always_inline void kontend_sleep_reset(struct kontend_sleep *sleep)
{
	sleep->call = (struct kontend_sleep_call){ .type = KONTEND_LOCK_SLEEP,
						   .condition_type = KONTEND_LOCK_SLEEP };
	sleep->key.type = KONTEND_LOCK_SLEEP;
	sleep->layout = 0;
	sleep->nr_frames = 0;
	sleep->end = KONTEND_WALK_WHOLE;
}

/* Could the frame that has no rule, or one beyond it, have a mark that counts? */
static __always_inline bool kontend_sleep_may_be_lock(const struct kontend_sleep *sleep)
{
	return sleep->call.by_marks && sleep->nr_frames <= KONTEND_MARKED_FRAMES;
}

/* Read what may have been freed. Returns false if it cannot be read. */
#define kontend_peek(value, pointer) (!get_kernel_nofault(value, pointer))

#endif
