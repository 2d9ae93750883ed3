/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Records: what rings hold, and what the ioctls that read lists return.
 */
#ifndef _UAPI_LINUX_KONTEND_RECORD_H
#define _UAPI_LINUX_KONTEND_RECORD_H

#include <linux/types.h>

#define KONTEND_MAX_STACK_DEPTH 64
#define KONTEND_COMM_BYTES 16

/* Lock types: the kernel's, and from 16 to 31 those of applications. */
#define KONTEND_LOCK_SPINLOCK 0
#define KONTEND_LOCK_RWLOCK_READ 1
#define KONTEND_LOCK_RWLOCK_WRITE 2
#define KONTEND_LOCK_MUTEX 3
#define KONTEND_LOCK_RWSEM_READ 4
#define KONTEND_LOCK_RWSEM_WRITE 5
#define KONTEND_LOCK_PERCPU_RWSEM_READ 6
#define KONTEND_LOCK_PERCPU_RWSEM_WRITE 7
#define KONTEND_LOCK_RT_MUTEX 8
#define KONTEND_LOCK_SEMAPHORE 9
#define KONTEND_NR_KERNEL_LOCK_TYPES 10 /* those above; the module needs a flag for any other */
#define KONTEND_LOCK_SOCKET 10
#define KONTEND_LOCK_FOLIO 11
#define KONTEND_LOCK_BIT 12 /* a buffer's lock, or another that is one bit of a word */
#define KONTEND_LOCK_JOURNAL 13
#define KONTEND_LOCK_FD_TABLE 14 /* the growth of a table of descriptors */
#define KONTEND_LOCK_VMA 15 /* where a VMA's lock is no rwsem */
#define KONTEND_LOCK_USER 16 /* one that the program reports itself */
#define KONTEND_LOCK_PTHREAD_MUTEX 17
#define KONTEND_LOCK_PTHREAD_SPINLOCK 18
#define KONTEND_LOCK_PTHREAD_RWLOCK_READ 19
#define KONTEND_LOCK_PTHREAD_RWLOCK_WRITE 20
#define KONTEND_LOCK_FUTEX 21 /* any other lock whose word is a futex */
#define KONTEND_LOCK_FILE 22 /* flock(), fcntl() and OFD locks */
#define KONTEND_LOCK_SYSV_SEMAPHORE 23
#define KONTEND_LOCK_POSTGRES_LWLOCK 24
#define KONTEND_LOCK_POSTGRES_LOCK 25
#define KONTEND_LOCK_GIL 26
#define KONTEND_LOCK_JAVA_MONITOR 27
#define KONTEND_LOCK_ABSEIL_MUTEX 28
#define KONTEND_LOCK_FOLLY_MUTEX 29
#define KONTEND_LOCK_SLEEP 31 /* any sleep that is no wait for a lock */

#define KONTEND_CONTEXT_TASK 0
#define KONTEND_CONTEXT_SOFTIRQ 1
#define KONTEND_CONTEXT_HARDIRQ 2
#define KONTEND_CONTEXT_NMI 3

/* What a lock was part of when the wait began. */
#define KONTEND_CLASS_NONE 0 /* only the address is known; static locks are here */
#define KONTEND_CLASS_SLAB 1 /* a slab object; see KONTEND_IOC_GET_CACHE */
#define KONTEND_CLASS_MMAP_LOCK 2 /* the waiter's own mmap_lock */
#define KONTEND_CLASS_SIGLOCK 3 /* the waiter's own siglock */
#define KONTEND_CLASS_PAGE 4 /* a struct page; only in a folded row that has no address */
#define KONTEND_CLASS_TYPE 5 /* its type says all that is known */
#define KONTEND_CLASS_FILE 6 /* a file, whose inode is the address; see KONTEND_IOC_GET_FILE */
#define KONTEND_CLASS_SYSV 7 /* the set @class_id's semaphore number @class_offset */
#define KONTEND_CLASS_PRIVATE 8 /* the memory of the waiter's process, whose layout is @class_id */
#define KONTEND_CLASS_SHARED 9 /* the same, and other processes may map it too */

/* What the holder was doing. From RUNNING on the key names it, and with a blame it always may. */
#define KONTEND_HOLDER_UNKNOWN 0 /* the lock records no owner, or had none just then */
#define KONTEND_HOLDER_READERS 1 /* held for reading */
#define KONTEND_HOLDER_RUNNING 2
#define KONTEND_HOLDER_PREEMPTED 3 /* runnable, but not on a CPU */
#define KONTEND_HOLDER_IO 4
#define KONTEND_HOLDER_ASLEEP 5
#define KONTEND_HOLDER_LOCK_WAIT 6 /* waiting for another sleeping lock */
#define KONTEND_HOLDER_PROCESS 7 /* one of a process's threads holds it; the key names the first */
#define KONTEND_HOLDER_THROTTLED 8 /* runnable, but its cgroup was out of CPU quota */
#define KONTEND_HOLDER_RCU 9 /* waiting for a grace period */
#define KONTEND_HOLDER_NOBODY 10 /* it had let go, and the waiter had no CPU; the key names none */

#define KONTEND_RECORD_PAD 0 /* fills a ring's end; only type and size are there */
#define KONTEND_RECORD_LOSS 1 /* struct kontend_loss_record */
#define KONTEND_RECORD_WAIT 2 /* struct kontend_wait_record */
#define KONTEND_RECORD_ROW 3 /* struct kontend_row_record */
#define KONTEND_RECORD_WAITER 4 /* struct kontend_waiter_record */
#define KONTEND_RECORD_SLEEPER 5 /* struct kontend_waiter_record, with no time and seldom a lock */
/* These are in <linux/kontend_annotation.h>. */
#define KONTEND_RECORD_MESSAGE 6 /* struct kontend_message_record */
#define KONTEND_RECORD_ENTRY 7 /* struct kontend_entry_record */
#define KONTEND_RECORD_CALL 8 /* struct kontend_annotation */
#define KONTEND_RECORD_RETURN 9 /* struct kontend_annotation */
#define KONTEND_RECORD_INTERVAL 10 /* struct kontend_interval_record */
#define KONTEND_RECORD_COUNTER 11 /* struct kontend_counter_record */
#define KONTEND_RECORD_NAME 12 /* struct kontend_name_record */
#define KONTEND_RECORD_TIMER 13 /* struct kontend_timer_record */
/* This one is in <linux/kontend_sampler.h>. */
#define KONTEND_RECORD_SAMPLE 14 /* struct kontend_sample_record */
/* This one is in <linux/kontend_sleep.h>. */
#define KONTEND_RECORD_STACK_SAMPLE 15 /* struct kontend_stack_sample_record */
/* This one is in <linux/kontend_blame.h>. */
#define KONTEND_RECORD_HOLDER_STACK 16 /* struct kontend_holder_stack_record */
#define KONTEND_RECORD_HOLD 17 /* struct kontend_row_record, as that header describes */
/* Types from 0x4000 to 0x7fff belong to capture files, and those above to users. */

#define KONTEND_MAX_RECORD_BYTES 65528

/* These flags of a wait, row or waiter say that a stack went on beyond its last frame. */
#define KONTEND_FLAG_KERNEL_CUT (1U << 0) /* the kernel's part of its stack */
#define KONTEND_FLAG_USER_CUT (1U << 1) /* the application's part */
#define KONTEND_FLAG_HOLDER_CUT (1U << 2) /* the holder's stack */
/*
 * This row is the sum of rows for which the table had no room. It has no waiter, holder or
 * application frames, and only the kernel frames that all its waits start with. Its lock's
 * address is 0 if it stands for several locks. The row of an application's lock keeps
 * application frames instead, and the id of a process in which they are valid.
 */
#define KONTEND_FLAG_FOLDED (1U << 3)
/* The hook on the scheduler saw this wait, and walked any application's lock's stack by rules. */
#define KONTEND_FLAG_SLEEP (1U << 4)
/*
 * A rule was missing, so the first application frame is the id of a stack sample. The rest of
 * the stack is in that sample, and may change the wait's type and its lock's address.
 */
#define KONTEND_FLAG_SAMPLED (1U << 5)
/* The module is not timing this waiter, and will not report its end. */
#define KONTEND_FLAG_UNTIMED (1U << 6)
/* A struct kontend_blame follows the frames of its stack. */
#define KONTEND_FLAG_BLAME (1U << 7)

/**
 * struct kontend_record - the start of every record
 * @type: a KONTEND_RECORD_*
 * @size: bytes in the whole record, a multiple of 8
 * @context: the KONTEND_CONTEXT_* that it was written in
 * @flags: KONTEND_FLAG_* bits; ignore unknown ones
 * @reserved: zero, past the byte that is @flags
 * @cpu: the CPU that it belongs to
 * @tid: the thread that it belongs to; 0 in an interrupt
 * @seq: in a ring, how many events were offered to that ring before it; else 0
 * @time: when it was written: in a ring, on that ring's clock; from an ioctl,
 *	in nanoseconds of CLOCK_MONOTONIC
 */
struct kontend_record {
	__u16 type;
	__u16 size;
	__u8 context;

	__extension__ union {
		__u8 reserved[3];
		__u8 flags;
	};
	__u32 cpu;
	__u32 tid;
	__aligned_u64 seq;
	__aligned_u64 time;
};

/**
 * struct kontend_task - a thread
 * @tid: its id in the reader's pid namespace; 0 if it has none there, or is idle
 * @pid: its process's id, likewise
 * @cgroup_id: its version 2 cgroup, which is that directory's inode number
 * @comm: its name: any bytes, padded with NULs; empty if there is no thread
 */
struct kontend_task {
	__u32 tid;
	__u32 pid;
	__aligned_u64 cgroup_id;
	char comm[KONTEND_COMM_BYTES];
};

/**
 * struct kontend_key - who waited for what, as things stood when the wait began
 * @lock: the lock's address
 * @class_id: for KONTEND_CLASS_SLAB, which cache; else as the class says, or 0
 * @class_offset: for KONTEND_CLASS_SLAB, the lock's offset in its slot; for KONTEND_CLASS_FILE,
 *	the low bits of the inode's number; else as the class says, or 0
 * @class_kind: a KONTEND_CLASS_*
 * @type: a KONTEND_LOCK_*
 * @context: a KONTEND_CONTEXT_*
 * @holder_state: a KONTEND_HOLDER_*
 * @waiter: all zero in an interrupt, whose wait is no thread's
 * @holder: all zero unless @holder_state says otherwise
 */
struct kontend_key {
	__aligned_u64 lock;
	__aligned_u64 class_id;
	__u32 class_offset;
	__u8 class_kind;
	__u8 type;
	__u8 context;
	__u8 holder_state;
	struct kontend_task waiter;
	struct kontend_task holder;
};

/**
 * struct kontend_stack - where in a record its 64-bit return addresses are
 * @offset: bytes from the record's start
 * @nr_kernel: kernel frames, leaf first, from the function that took the lock
 * @nr_user: application frames, which follow them; the first is not a return address
 *	but where the thread entered the kernel. The others are what its frame pointers
 *	led to, so trust only those that lie in an executable mapping.
 */
struct kontend_stack {
	__u16 offset;
	__u8 nr_kernel;
	__u8 nr_user;
};

#define KONTEND_LOSS_DROPPED 0 /* the ring was full */
#define KONTEND_LOSS_OVERWRITTEN 1 /* made by a reader that finds itself overtaken */

/**
 * struct kontend_loss_record - events missing at this point of a ring
 * @header: its @seq is the first missing event's; it is no event itself
 * @count: how many
 * @reason: a KONTEND_LOSS_*
 * @reserved: zero
 */
struct kontend_loss_record {
	struct kontend_record header;
	__aligned_u64 count;
	__u32 reason;
	__u32 reserved;
};

/**
 * struct kontend_wait_record - one finished wait
 * @header: its time is the wait's end
 * @key: who waited for what
 * @wait_ns: its length, without @nested_ns
 * @spin_ns: the part of @wait_ns spent spinning on a CPU; the rest was spent blocked
 * @nested_ns: time in other waits inside this one
 * @result: 0 if the lock was taken, else a negative errno
 * @stack: where it waited
 */
struct kontend_wait_record {
	struct kontend_record header;
	struct kontend_key key;
	__aligned_u64 wait_ns;
	__aligned_u64 spin_ns;
	__aligned_u64 nested_ns;
	__s32 result;
	struct kontend_stack stack;
};

/**
 * struct kontend_row_record - the waits with one key and stack that ended on one CPU
 * @header: its time is when the row was read
 * @key: who waited for what
 * @count: waits
 * @failed: those among them that did not get the lock
 * @wait_ns: their time
 * @spin_ns: the part of @wait_ns spent spinning
 * @min_ns: the shortest
 * @max_ns: the longest
 * @stack: where they waited
 * @buckets_offset: bytes from the record's start to @nr_buckets 32-bit counts
 * @first_bucket: the bucket that the first count belongs to
 * @nr_buckets: the other buckets are empty
 * @earlier_ns: the part of @wait_ns that passed before the statistics were last cleared. It may
 *	leave out waits of types that only spin.
 * @object_id: see <linux/kontend_object.h>
 */
struct kontend_row_record {
	struct kontend_record header;
	struct kontend_key key;
	__aligned_u64 count;
	__aligned_u64 failed;
	__aligned_u64 wait_ns;
	__aligned_u64 spin_ns;
	__aligned_u64 min_ns;
	__aligned_u64 max_ns;
	struct kontend_stack stack;
	__u16 buckets_offset;
	__u8 first_bucket;
	__u8 nr_buckets;
	__aligned_u64 earlier_ns;
	__aligned_u64 object_id;
};

/**
 * struct kontend_waiter_record - a wait that is still open
 * @header: its time is when the wait was looked at
 * @key: who waits for what; the holder and its state are those of that time
 * @wait_id: the same in two scans only if the wait is
 * @elapsed_ns: time since it began; with KONTEND_FLAG_UNTIMED, all ones if that is unknown
 * @stack: where it waits; empty if unknown. A sleeper's starts in the scheduler.
 * @holder_stack: where the holder is, from the scheduler on; empty if it runs
 * @throttled_by: with KONTEND_HOLDER_THROTTLED, the id of the cgroup whose quota ran out; or 0.
 * @object_id: see <linux/kontend_object.h>
 */
struct kontend_waiter_record {
	struct kontend_record header;
	struct kontend_key key;
	__aligned_u64 wait_id;
	__aligned_u64 elapsed_ns;
	struct kontend_stack stack;
	struct kontend_stack holder_stack;
	__aligned_u64 throttled_by;
	__aligned_u64 object_id;
};

/*
 * Histograms have a bucket each for 0 to 7 ns, and from there four to each power
 * of two, so a bucket's middle is within 12.5% of all it holds. The last one takes
 * everything from 32 minutes up.
 */
#define KONTEND_NR_BUCKETS 160

/* The bucket that a wait of @ns falls in. */
static inline unsigned int kontend_bucket(__u64 ns)
{
	unsigned int shift = (63 ^ __builtin_clzll(ns | 4)) - 2;
	unsigned int bucket = 4 * shift + (unsigned int)(ns >> shift);

	return bucket < KONTEND_NR_BUCKETS ? bucket : KONTEND_NR_BUCKETS - 1;
}

/* The shortest wait that falls in @bucket, in nanoseconds. */
static inline __u64 kontend_bucket_floor(unsigned int bucket)
{
	return bucket < 4 ? bucket : (__u64)(4 + bucket % 4) << (bucket / 4 - 1);
}

#endif /* _UAPI_LINUX_KONTEND_RECORD_H */
