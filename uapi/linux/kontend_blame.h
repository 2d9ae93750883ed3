/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Blame: who kept a lock, in what code and why, for a recorder with KONTEND_CONFIG_BLAME.
 *
 * In its waits and rows, the key's holder is the thread that kept the lock for most of the wait,
 * and its state is what that thread mostly did meanwhile. What many waits have in common is
 * stored once, under an id that depends only on the content.
 *
 * Its statistics also have KONTEND_RECORD_HOLD rows, which sum the holds that waiters were seen
 * behind. The key's holder and the blame's stack say whose they were. The rest of the key, and the
 * stack, are those of one such wait, and serve to name the lock. @wait_ns is the time held, @failed
 * counts the holds that began earlier than is known, and @spin_ns means nothing. A row without
 * buckets has only the count and the time of the holds that a full table gave up.
 */
#ifndef _UAPI_LINUX_KONTEND_BLAME_H
#define _UAPI_LINUX_KONTEND_BLAME_H

#include <linux/kontend_record.h>
#include <linux/types.h>

/**
 * struct kontend_blame - with KONTEND_FLAG_BLAME, what follows the frames of a record's stack
 * @size: the size of this structure
 * @reserved: zero
 * @stack_id: a stored KONTEND_RECORD_HOLDER_STACK, or 0 if the holder's code is unknown
 * @wait_id: with KONTEND_HOLDER_LOCK_WAIT, the holder's own wait as a stored KONTEND_RECORD_WAIT,
 *	which has no times and may have a blame in turn; or 0
 * @cgroup_id: with KONTEND_HOLDER_THROTTLED, the cgroup whose quota ran out; or 0
 */
struct kontend_blame {
	__u32 size;
	__u32 reserved;
	__aligned_u64 stack_id;
	__aligned_u64 wait_id;
	__aligned_u64 cgroup_id;
};

/* The holder has not let go. The kernel's frames start in the scheduler, or in an interrupt. */
#define KONTEND_HOLDER_STACK_NOW (1U << 0)

/**
 * struct kontend_holder_stack_record - where a holder let go, or where it is
 * @header: only its type, size and flags are set, and in a list of waiters its time
 * @layout: that of the holder's process, as in a stack sample; 0 without application frames
 * @stack: the kernel's frames start in the code that woke the waiter, and are left out where they
 *	would only be a system call's. The application's were walked by rules.
 * @flags: KONTEND_HOLDER_STACK_* bits
 */
struct kontend_holder_stack_record {
	struct kontend_record header;
	__aligned_u64 layout;
	struct kontend_stack stack;
	__u32 flags;
};

/**
 * struct kontend_spin_watch - when the module watched the releases of locks that had spinners
 * @armed_ns: for how long it did. At other times a wait that only spins has no holder's stack, and
 *	no holder unless its lock has an owner field.
 * @withheld_ns: for how long some lock had enough spinning and was not watched, since that would
 *	have cost too much, or since this kernel's unlocks cannot be hooked
 * @start_ns: @armed_ns lies after this, on CLOCK_MONOTONIC; 0 if there is none
 * @end_ns: and before this
 */
struct kontend_spin_watch {
	__aligned_u64 armed_ns;
	__aligned_u64 withheld_ns;
	__aligned_u64 start_ns;
	__aligned_u64 end_ns;
};

#define KONTEND_STORED_BYTES 632

/**
 * struct kontend_stored - a record that a blame refers to
 * @size: in: the size of this structure
 * @reserved: zero
 * @id: in: its id
 * @record: out: the record. Its stack is cut to fit.
 */
struct kontend_stored {
	__u32 size;
	__u32 reserved;
	__aligned_u64 id;
	__aligned_u64 record[KONTEND_STORED_BYTES / 8];
};

#endif /* _UAPI_LINUX_KONTEND_BLAME_H */
