/* SPDX-License-Identifier: GPL-2.0-only */
/* One wait, from its start to its end. It holds values, never pointers to a recorder. */
#ifndef KONTEND_WAIT_H
#define KONTEND_WAIT_H

#include <linux/instruction_pointer.h>
#include <linux/kontend.h>
#include <linux/log2.h>

#include "blame/claim.h"
#include "shared/lock_types.h"

/* The length of an array that the traced lock types index. */
#define KONTEND_TYPE_LIMIT (const_ilog2(KONTEND_TRACED_TYPES) + 1)
#define KONTEND_KERNEL_SPINNING_TYPES (KONTEND_KERNEL_TYPES & KONTEND_SPINNING_TYPES)

/* These frames reach the code that wanted an application's lock, through libc and wrappers. */
#define KONTEND_FOLDED_APP_FRAMES 8U

/* Of an application's frames. */
struct kontend_frame_hashes {
	u64 all; /* 0 if these are not known */
	u64 first; /* of as many as a folded row keeps */
};

struct kontend_wait {
	u64 id; /* unique, never 0 */
	u64 open_id; /* @id while the wait is open and complete, for other CPUs to check */
	struct task_struct *task; /* NULL in an interrupt */

	/* These times are in ticks. @phase_start and @spun leave out the nested time. */
	u64 start;
	u64 acquired; /* when a spin that is yet to be settled got its lock; else 0 */
	u64 nested;
	u64 phase_start;
	u64 spun;
	/* The scheduler can take a spinner's CPU away, and @spun includes that time. */
	u64 queued_ns;
	u64 queued_mark; /* the scheduler's count when this phase began */
	/* An rwsem's writer can go to sleep unannounced. These are its counts as it last spun. */
	unsigned long sleeps;
	u64 ran_ns;
	/* See abandoned.h. Only the sweep writes @swept_id. */
	u64 unqueued_mark; /* 0 unless this is an rwsem's writer that has not queued */
	u64 swept_id;
	struct kontend_wait *outer; /* the wait that this one is nested in */
	struct kontend_sleeper_slot *slot; /* a spin has none */
	struct kontend_sleeper_slot *home; /* NULL unless it is displaced from there */
	/* Where the lock names its owner, unless that was this sleeping wait's task from the start. */
	unsigned long owner_field;
	bool is_unusual; /* it has set its @outer, @home or @unqueued_mark, which a free slot has not */
	bool spinning;
	u8 totals_index; /* a sleep has KONTEND_TOTALS_DISCARD, which tells it from a traced wait */

	/* These belong to a sleep. Its waker writes @timer_id, and nothing else. */
	u8 sleep_state;
	u64 woken; /* when it last got a CPU back */
	u64 timer_id; /* @id if an interrupt has ended this sleep */

	/* The dispatcher sets these when the wait begins. */
	bool commit_now; /* it is counted as it ends, and not settled later */
	unsigned long recorders;
	u64 epoch;

	/* A wait has a holder of its own, beside its key's, if its flags have KONTEND_FLAG_BLAME. */
	struct kontend_claim claim;
	struct kontend_holder holder;

	u64 kernel_hash; /* of the kernel frames, plus KONTEND_FLAG_KERNEL_CUT if they were cut */
	struct kontend_frame_hashes user_hashes; /* valid unless @nr_user is 0 */
	unsigned int nr_kernel;
	unsigned int nr_user;

	/*
	 * The record, object and kernel frames are laid out as in a ring, so that one copy moves all.
	 * The lock, type and context are always set; the rest of the key, the flags and the frames
	 * only if a recorder wants the wait. Its end sets the time in ticks, wait_ns, spin_ns and
	 * the result.
	 */
	struct kontend_wait_record record;
	u64 object_id;
	u64 kernel_frames[KONTEND_MAX_STACK_DEPTH];
	u64 user_frames[KONTEND_MAX_STACK_DEPTH];
};

/* Returns the wait's id if it is open. kontend_wait_still_open() says whether @copy is whole. */
static inline u64 kontend_wait_snapshot(const struct kontend_wait *wait, struct kontend_wait *copy)
{
	/* Pairs with the release that opens a wait. */
	u64 id = smp_load_acquire(&wait->open_id);

	if (!id)
		return 0;
	/* The waiter may be rewriting @wait, which kontend_wait_still_open() then detects. */
	data_race(*copy = *wait);
	return id;
}

/* Did @wait, whose open_id was @id, stay open while another CPU read its fields? */
static inline bool kontend_wait_still_open(const struct kontend_wait *wait, u64 id)
{
	/* Our reads come before these; pairs with the smp_wmb() in kontend_wait_open(). */
	smp_rmb();
	if (READ_ONCE(wait->acquired))
		return false;
	/* Pairs with the smp_wmb() in kontend_spin_settle(). */
	smp_rmb();
	return READ_ONCE(wait->open_id) == id;
}

/* Modules can step these two of the kernel's unwinders, and so see the scheduler's frames too. */
#if defined(CONFIG_X86) && defined(CONFIG_UNWINDER_FRAME_POINTER)
#define KONTEND_X86_FRAME_POINTERS 1
#endif
#if defined(CONFIG_UNWINDER_ORC) || defined(KONTEND_X86_FRAME_POINTERS)
#define KONTEND_X86_UNWINDER 1
#endif

/* The frame that a wait's stack starts from: one in the kernel's lock code, or its caller. */
struct kontend_origin {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
	int lock_frames; /* leading frames that are lock code, wherever they were linked */
	bool in_register; /* @ip is in no frame yet, so the unwinder skips it */
};

/* The frame of this function's caller. */
#ifdef KONTEND_X86_UNWINDER
#define KONTEND_CALLER_ORIGIN()                                       \
	((struct kontend_origin){                                     \
		.ip = _RET_IP_,                                       \
		.sp = (unsigned long)__builtin_frame_address(0) + 16, \
		.bp = *(unsigned long *)__builtin_frame_address(0),   \
	})
#else
#define KONTEND_CALLER_ORIGIN() ((struct kontend_origin){ .ip = _RET_IP_ })
#endif

/* Tell the compiler that a @pointer is not NULL, so that it drops the tests of inlining callers. */
#define kontend_not_null(pointer)                \
	({                                       \
		typeof(pointer) __p = (pointer); \
		if (!__p)                        \
			__builtin_unreachable(); \
		__p;                             \
	})

/* Is @type, which is below 32, in the constant @mask? */
static __always_inline bool kontend_type_in(unsigned int type, u32 mask)
{
	/* One comparison is enough for a run of bits from bit 0. Compilers do not find this. */
	if (mask && !(mask & (mask + 1)))
		return type <= ilog2(mask);
	return (mask >> type) & 1;
}

/* A wait of such a type spins from start to end, so it stays on one CPU. */
static __always_inline bool kontend_type_spins(unsigned int type)
{
	return kontend_type_in(type, KONTEND_KERNEL_SPINNING_TYPES);
}

#endif
