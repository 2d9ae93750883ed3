/* SPDX-License-Identifier: GPL-2.0-only */
/* A wait, as the source hands it on. It holds values, never pointers to a recorder. */
#ifndef KONTEND_WAIT_H
#define KONTEND_WAIT_H

#include <linux/instruction_pointer.h>
#include <linux/kontend.h>

struct kontend_wait {
	u64 id; /* unique, never 0 */
	u64 open_id; /* @id while the wait is open and complete, for other CPUs to check */
	struct task_struct *task; /* NULL in an interrupt */

	/* In ticks. Phases are measured without the nested time. */
	u64 start;
	u64 acquired; /* when a spin that is yet to be settled got its lock; else 0 */
	u64 nested;
	u64 phase_start;
	u64 spun;
	struct kontend_wait *outer; /* the wait that this one is nested in */
	bool spinning;
	u8 totals_row;

	/* The dispatcher's note of who wants it. */
	bool urgent; /* its end cannot be left for later */
	unsigned long listeners;
	u64 epoch;

	u64 kernel_hash; /* of the kernel frames */
	unsigned int nr_kernel;
	unsigned int nr_user;

	/*
	 * Laid out as in a ring, to be copied in one go. The lock, type and context are always
	 * there; the rest of the key and the frames only if someone listens. The end brings
	 * the time in ticks, wait_ns, spin_ns and the result.
	 */
	struct kontend_wait_record record;
	u64 kernel_frames[KONTEND_MAX_STACK_DEPTH];
	u64 user_frames[KONTEND_MAX_STACK_DEPTH];
};

/* The frame that a wait's stack starts from: one in the kernel's lock code, or its caller. */
struct kontend_origin {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
	int lock_frames; /* this many are known to be lock code, wherever they were linked */
	bool in_register; /* @ip is in no frame yet, so the unwinder passes over it */
};

/* The frame of this function's caller. */
#ifdef CONFIG_UNWINDER_ORC
#define KONTEND_CALLER_ORIGIN()                                       \
	((struct kontend_origin){                                     \
		.ip = _RET_IP_,                                       \
		.sp = (unsigned long)__builtin_frame_address(0) + 16, \
		.bp = *(unsigned long *)__builtin_frame_address(0),   \
	})
#else
#define KONTEND_CALLER_ORIGIN() ((struct kontend_origin){ .ip = _RET_IP_ })
#endif

/* These types spin from start to end, so they stay on one CPU. */
static __always_inline bool kontend_type_spins(unsigned int type)
{
	return type <= KONTEND_LOCK_RWLOCK_WRITE;
}

#endif
