/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Sleeps: the waits that only the scheduler shows, for a recorder with KONTEND_CONFIG_SLEEPS.
 *
 * An application's stack tells a lock from idling, and most have no frame pointers. So the module
 * walks them by rules, which readers teach it. Where it lacks a rule it takes a sample of the
 * stack, from which a reader can both finish that walk and teach the rules.
 */
#ifndef _UAPI_LINUX_KONTEND_SLEEP_H
#define _UAPI_LINUX_KONTEND_SLEEP_H

#include <linux/kontend_record.h>
#include <linux/types.h>

/* Where a frame ends, which is its caller's stack pointer. */
#define KONTEND_BASE_FIRST 0 /* nowhere: it is the stack's first frame */
#define KONTEND_BASE_UNKNOWN 1 /* it cannot be told, so the stack is cut here */
#define KONTEND_BASE_SP 2 /* at the stack pointer plus frame_bytes */
#define KONTEND_BASE_FP 3 /* at the frame pointer plus frame_bytes */
#define KONTEND_BASE_FORGET 4 /* this is no rule, and takes back the one for its address */

/*
 * What a frame says of a sleep below it: one of these, or an application's KONTEND_LOCK_*. The
 * outermost mark among the first KONTEND_MARKED_FRAMES frames decides.
 */
#define KONTEND_MARK_NONE 0
#define KONTEND_MARK_CONDITION 1 /* a condition wait, which may be retaking its mutex */
#define KONTEND_MARK_IDLE KONTEND_LOCK_SLEEP
#define KONTEND_MARKED_FRAMES 8

#define KONTEND_MAX_FRAME_BYTES ((1U << 24) - 1)

/**
 * struct kontend_unwind_rule - how to get from one frame of an application to its caller's
 * @address: the frame's address as stacks have it
 * @frame_bytes: see KONTEND_BASE_*; at most KONTEND_MAX_FRAME_BYTES
 * @return_offset: how far before the frame's end the return address is; 0 if it is in the link
 *	register
 * @fp_offset: the same for the caller's frame pointer; 0 if the register still holds it
 * @base: a KONTEND_BASE_*
 * @mark: a KONTEND_MARK_* or a KONTEND_LOCK_*
 * @reserved: zero
 */
struct kontend_unwind_rule {
	__aligned_u64 address;
	__u32 frame_bytes;
	__u16 return_offset;
	__u16 fp_offset;
	__u8 base;
	__u8 mark;
	__u8 reserved[6];
};

/**
 * struct kontend_teach - rules for all recorders, which the module keeps while it has room
 * @size: the size of this structure
 * @nr_rules: entries used in @rules
 * @layout: from a stack sample: the processes that the rules hold for
 * @rules: each replaces an earlier one for its address
 */
struct kontend_teach {
	__u32 size;
	__u32 nr_rules;
	__aligned_u64 layout;
	struct kontend_unwind_rule rules[KONTEND_MAX_STACK_DEPTH];
};

/**
 * struct kontend_sleep_call - what its system call says of a sleep
 * @futex: the futex's address, or 0
 * @value: the value that the futex was expected to have
 * @type: the KONTEND_LOCK_* that it is if no frame has a mark
 * @condition_type: the one that it is under KONTEND_MARK_CONDITION
 * @by_marks: 1 if marks apply to this call, else 0
 * @shared: 1 if other processes may use the futex, else 0
 */
struct kontend_sleep_call {
	__aligned_u64 futex;
	__u32 value;
	__u8 type;
	__u8 condition_type;
	__u8 by_marks;
	__u8 shared;
};

#define KONTEND_STACK_SAMPLE_BYTES 8192

/**
 * struct kontend_stack_sample_record - a sleeper's stack, from the first frame that has no rule
 * @header: its thread is the sleeper
 * @id: unique, and never 0; see KONTEND_FLAG_SAMPLED
 * @layout: equal in processes that were forked from one another, until they execute a program
 * @call: the system call
 * @sp: the stack pointer in the last frame of @stack
 * @fp: the frame pointer there
 * @lr: the link register, if that frame is also the first; else 0
 * @pid: the sleeper's process
 * @stack: application frames only, up to and with the one that has no rule
 * @data_offset: bytes from the record's start to the copy of the memory at @sp
 * @data_bytes: its length. Pages that could not be read are zeros.
 * @depth: how many frames a wait's stack can have
 * @wants_idle: 1 if those are wanted also for KONTEND_LOCK_SLEEP, else 0
 * @is_holder: 1 if the thread was taken for a lock's holder, and no sleeper; else 0
 * @reserved: zero
 *
 * The copy can hold an application's secrets. Keep only the return addresses.
 */
struct kontend_stack_sample_record {
	struct kontend_record header;
	__aligned_u64 id;
	__aligned_u64 layout;
	struct kontend_sleep_call call;
	__aligned_u64 sp;
	__aligned_u64 fp;
	__aligned_u64 lr;
	__u32 pid;
	struct kontend_stack stack;
	__u16 data_offset;
	__u16 data_bytes;
	__u8 depth;
	__u8 wants_idle;
	__u8 is_holder;
	__u8 reserved;
};

#define KONTEND_FILE_PATH_BYTES 240

/**
 * struct kontend_file - the file behind a KONTEND_CLASS_FILE
 * @size: in: the size of this structure
 * @device: its file system's device number, as stat() encodes them
 * @class_id: in: from a wait's key
 * @path: from the root of that file system. If it does not start with '/', it is only the end.
 */
struct kontend_file {
	__u32 size;
	__u32 device;
	__aligned_u64 class_id;
	char path[KONTEND_FILE_PATH_BYTES];
};

#endif /* _UAPI_LINUX_KONTEND_SLEEP_H */
