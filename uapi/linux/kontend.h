/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/kontend.
 *
 * One layout serves 32-bit and 64-bit callers. Everything here only grows:
 *
 * - An ioctl's argument starts with its size. The module reads a shorter one as if
 *   the rest were zero, refuses a longer one with E2BIG unless the rest is zero,
 *   and never writes past the size. Where it returns results, it sets the size to
 *   the bytes that it filled. A structure that reads a list or the totals must be
 *   at least as long as in ABI version 1. Unknown flags and non-zero reserved
 *   fields get EINVAL, unknown commands ENOTTY.
 * - A record starts with its type and size. Skip unknown types, and find the
 *   variable parts of known ones by their offsets. New fields go at the end of
 *   the fixed part, which reaches to the first variable part.
 */
#ifndef _UAPI_LINUX_KONTEND_H
#define _UAPI_LINUX_KONTEND_H

#include <linux/ioctl.h>
#include <linux/kontend_annotation.h>
#include <linux/kontend_blame.h>
#include <linux/kontend_object.h>
#include <linux/kontend_record.h>
#include <linux/kontend_ring.h>
#include <linux/kontend_sampler.h>
#include <linux/kontend_sleep.h>
#include <linux/types.h>

#define KONTEND_DEVICE "/dev/kontend"

/* Additions get a feature bit; this number changes only if the above rules break. */
#define KONTEND_ABI_VERSION 1

#define KONTEND_DEFAULT_STACK_DEPTH 16
#define KONTEND_MAX_FILTER_IDS 64
#define KONTEND_MAX_CPUS 8192
#define KONTEND_MIN_TABLE_BYTES (32U << 10)
#define KONTEND_MAX_TABLE_BYTES (256U << 20)
#define KONTEND_MAX_RING_BYTES (1U << 30)

/* The smallest buffer that KONTEND_IOC_READ_STATS and KONTEND_IOC_READ_WAITERS take. */
#define KONTEND_MIN_READ_BYTES (64U << 10)

/* What this module can do on this kernel. */
#define KONTEND_FEATURE_TOTALS (1ULL << 0) /* totals are being kept */
#define KONTEND_FEATURE_FRAME_CACHE (1ULL << 1) /* stacks go through the frame cache */
#define KONTEND_FEATURE_SLAB_CLASSES (1ULL << 2) /* KONTEND_CLASS_SLAB is reported */
#define KONTEND_FEATURE_USER_STACKS (1ULL << 3) /* user_stack_depth is accepted */
#define KONTEND_FEATURE_TASK_STACKS (1ULL << 4) /* sleepers' stacks show the lock code */
#define KONTEND_FEATURE_ANNOTATIONS (1ULL << 5) /* KONTEND_CONFIG_ANNOTATIONS, names and timers */
#define KONTEND_FEATURE_SAMPLER (1ULL << 6) /* all of <linux/kontend_sampler.h> */
#define KONTEND_FEATURE_COST (1ULL << 7) /* KONTEND_IOC_MEASURE_COST */
#define KONTEND_FEATURE_OPEN_TOTALS (1ULL << 8) /* the totals tell of open waits too */
#define KONTEND_FEATURE_SLEEPS (1ULL << 9) /* all of <linux/kontend_sleep.h> */
#define KONTEND_FEATURE_THREAD_TIMES (1ULL << 10) /* KONTEND_CONFIG_THREAD_TIMES */
#define KONTEND_FEATURE_BLAME (1ULL << 11) /* all of <linux/kontend_blame.h> */

/* How spinlock waits are seen. */
#define KONTEND_HOOK_IDLE 0 /* nothing is attached, since nothing needs it */
#define KONTEND_HOOK_FTRACE 1 /* ftrace redirects the slow path */
#define KONTEND_HOOK_KRETPROBE 2 /* a kretprobe on the slow path */
#define KONTEND_HOOK_TRACEPOINT 3 /* the tracepoints alone, which skip some waiters */
#define KONTEND_HOOK_PARAVIRT 4 /* the tracepoints, which see every paravirtual waiter */

/* Why a measurement may lack waits that it cannot even count. */
#define KONTEND_BLIND_SPINLOCKS (1U << 0) /* no working hook on the native slow path */
#define KONTEND_BLIND_CLOCK (1U << 1) /* the kernel stopped trusting the cycle counter */
#define KONTEND_BLIND_SLEEPS (1U << 2) /* no working hook on the scheduler, though one is wanted */
#define KONTEND_BLIND_RWSEM_SPINS (1U << 3) /* rwsem:W is wanted, and its spinning is not seen */

/**
 * struct kontend_info - the module's abilities and state
 * @size: in: the size of this structure
 * @abi_version: KONTEND_ABI_VERSION
 * @features: KONTEND_FEATURE_* bits
 * @hook: the KONTEND_HOOK_* that sees spinlock waits, as tested by this call
 * @blind: KONTEND_BLIND_* bits that hold now
 * @clock: the KONTEND_CLOCK_* that times waits
 * @nr_cpus: one more than the highest possible CPU number
 * @max_recorders: how many recorders can be enabled at once
 * @nr_recorders: how many are
 * @max_waiters: how many sleeping waits can be timed at once
 * @resident_enables: how many enables of the resident recorder are outstanding
 * @resident_unflushed: 1 if the resident recorder holds statistics, else 0
 * @reserved: zero
 * @missed: waits that could not be timed since the module was loaded
 * @stacks_cached: stacks that the frame cache served
 * @stacks_unwound: stacks that needed the kernel's unwinder
 * @stacks_checked: cached stacks compared with the unwinder's (check_stacks=1)
 * @stacks_wrong: those among them that differed
 */
struct kontend_info {
	__u32 size;
	__u32 abi_version;
	__aligned_u64 features;
	__u32 hook;
	__u32 blind;
	__u32 clock;
	__u32 nr_cpus;
	__u32 max_recorders;
	__u32 nr_recorders;
	__u32 max_waiters;
	__u32 resident_enables;
	__u32 resident_unflushed;
	__u32 reserved;
	__aligned_u64 missed;
	__aligned_u64 stacks_cached;
	__aligned_u64 stacks_unwound;
	__aligned_u64 stacks_checked;
	__aligned_u64 stacks_wrong;
};

#define KONTEND_CONFIG_STATS (1U << 0) /* keep statistics */
#define KONTEND_CONFIG_EVENTS (1U << 1) /* have rings, and write each wait to one */
#define KONTEND_CONFIG_OVERWRITE (1U << 2) /* a full ring loses its oldest, not the newest */
#define KONTEND_CONFIG_NO_STACKS (1U << 3) /* take no kernel stacks */
#define KONTEND_CONFIG_CPU_FILTER (1U << 4) /* cpu_mask is valid */
/* These leave a part of the key zero in rows, so that fewer rows are needed. */
#define KONTEND_CONFIG_MERGE_TASKS (1U << 5) /* the waiter */
#define KONTEND_CONFIG_MERGE_HOLDERS (1U << 6) /* the holder and its state */
#define KONTEND_CONFIG_MERGE_INSTANCES (1U << 7) /* the address of a lock that has a class */
/* These two need KONTEND_CONFIG_EVENTS. */
#define KONTEND_CONFIG_ANNOTATIONS (1U << 8) /* the rings also get modules' annotations */
#define KONTEND_CONFIG_NO_WAITS (1U << 9) /* rings get no waits; without STATS, nothing is hooked */
#define KONTEND_CONFIG_DESCENDANTS (1U << 10) /* pids includes the descendants that exist already */
/* Also keep the lock types that only the scheduler shows. It rules out NO_STACKS. */
#define KONTEND_CONFIG_SLEEPS (1U << 11)
/* Also keep a struct kontend_thread_times. It needs a filter on processes, threads or a cgroup. */
#define KONTEND_CONFIG_THREAD_TIMES (1U << 12)
/* Give waits a struct kontend_blame. It needs SLEEPS, and rules out MERGE_HOLDERS. */
#define KONTEND_CONFIG_BLAME (1U << 13)

/**
 * struct kontend_config - what a recorder keeps
 * @size: the size of this structure
 * @flags: KONTEND_CONFIG_* bits; at least one of STATS and EVENTS
 * @stack_depth: kernel frames, up to KONTEND_MAX_STACK_DEPTH; 0 for the default
 * @user_stack_depth: application frames, up to KONTEND_MAX_STACK_DEPTH; 0 for none
 * @table_bytes: each CPU's statistics; 0 for the default. The CPUs that are
 *	offline share 16 MiB
 * @ring_bytes: each CPU's ring data, rounded up to a power of two and to two
 *	pages, or with KONTEND_CONFIG_ANNOTATIONS to 16 KiB; 0 for the default
 * @wakeup_bytes: unread bytes in one ring that make poll() return, at most
 *	half of the ring; 0 for a quarter
 * @type_mask: keep only lock types with their bit (1 << KONTEND_LOCK_*) set; 0 for all
 *	but KONTEND_LOCK_SLEEP
 * @min_wait_ns: keep only waits at least this long
 * @cgroup_id: keep only threads in or below this version 2 cgroup; 0 for all
 * @nr_pids: entries used in @pids
 * @nr_tids: entries used in @tids
 * @pids: keep these processes, with their threads and all that they fork from now on;
 *	with KONTEND_CONFIG_DESCENDANTS, also all that descends from them already
 * @tids: keep these threads as well; with neither list, keep everybody
 * @cpu_mask: with KONTEND_CONFIG_CPU_FILTER, keep only waits that end on a CPU
 *	whose bit (cpu_mask[cpu / 64] >> cpu % 64) is set
 *
 * Ids are those of the caller's pid namespace. A filter on processes, threads
 * or a cgroup leaves out waits in interrupts. The default sizes come to at most
 * 2 MiB for each CPU and 256 MiB in all, and 2.2 MiB more with KONTEND_CONFIG_SLEEPS.
 *
 * An application's lock comes with application frames, whatever @user_stack_depth is:
 * KONTEND_MARKED_FRAMES more than @stack_depth. KONTEND_CONFIG_MERGE_TASKS leaves it its
 * waiter's process id.
 */
struct kontend_config {
	__u32 size;
	__u32 flags;
	__u32 stack_depth;
	__u32 user_stack_depth;
	__u32 table_bytes;
	__u32 ring_bytes;
	__u32 wakeup_bytes;
	__u32 type_mask;
	__aligned_u64 min_wait_ns;
	__aligned_u64 cgroup_id;
	__u32 nr_pids;
	__u32 nr_tids;
	__u32 pids[KONTEND_MAX_FILTER_IDS];
	__u32 tids[KONTEND_MAX_FILTER_IDS];
	__aligned_u64 cpu_mask[KONTEND_MAX_CPUS / 64];
};

/**
 * struct kontend_state - a recorder's state, and where its rings are
 * @size: in: the size of this structure
 * @enabled: 1 while it records, else 0
 * @blind: KONTEND_BLIND_* bits seen since its statistics were last cleared
 * @reserved: zero
 * @missed: waits that could not be timed while it was enabled
 * @memory_bytes: the kernel memory that it takes
 * @ring_stride: CPU n's ring is at the mmap offset n * @ring_stride; 0 without rings
 * @ring_map_bytes: the length to map there, read-only: the header, then the data
 * @consumer_offset: where, past the ring's offset, its writable consumer page is
 */
struct kontend_state {
	__u32 size;
	__u32 enabled;
	__u32 blind;
	__u32 reserved;
	__aligned_u64 missed;
	__aligned_u64 memory_bytes;
	__aligned_u64 ring_stride;
	__aligned_u64 ring_map_bytes;
	__aligned_u64 consumer_offset;
};

/**
 * struct kontend_batch - one step of reading a list of records
 * @buffer: in: where to put them, aligned to 8 bytes
 * @cursor: in: 0 to start, else as the last step left it; out: 0 at the end
 * @capacity: in: the buffer's size, at least KONTEND_MIN_READ_BYTES
 * @used: out: bytes of whole records in it, possibly none before the end
 */
struct kontend_batch {
	__aligned_u64 buffer;
	__aligned_u64 cursor;
	__u32 capacity;
	__u32 used;
};

/* Remove what is returned. Waits that arrive meanwhile are in this read or the next. */
#define KONTEND_STATS_CLEAR (1U << 0)

/**
 * struct kontend_read_stats - read statistics, as KONTEND_RECORD_ROW records
 * @size: in: the size of this structure
 * @flags: in: KONTEND_STATS_* bits
 * @batch: the buffer and the position
 * @dropped_count: out: waits whose rows a full table gave up
 * @dropped_wait_ns: out: their time
 * @dropped_spin_ns: out: the part of it spent spinning
 * @missed: out: waits that could not be timed
 * @duration_ns: out: time spent enabled
 * @blind: out: KONTEND_BLIND_* bits
 * @reserved: zero
 * @spin_watch: out: with KONTEND_CONFIG_BLAME, in the first step alone
 *
 * The figures count from the last clear. Each step returns a share of them: add
 * up the steps, and combine their @blind bits. A key may occur in several rows.
 */
struct kontend_read_stats {
	__u32 size;
	__u32 flags;
	struct kontend_batch batch;
	__aligned_u64 dropped_count;
	__aligned_u64 dropped_wait_ns;
	__aligned_u64 dropped_spin_ns;
	__aligned_u64 missed;
	__aligned_u64 duration_ns;
	__u32 blind;
	__u32 reserved;
	struct kontend_spin_watch spin_watch;
};

/*
 * Also list every other sleeping thread, as KONTEND_RECORD_SLEEPER. Its stack
 * tells whether it has been waiting for a lock since before the module looked.
 */
#define KONTEND_WAITERS_SLEEPERS (1U << 0)
/*
 * Also list the lock types of KONTEND_CONFIG_SLEEPS: the waits that are being timed, and with
 * KONTEND_WAITERS_SLEEPERS all of them. A stack sample comes just before its waiter.
 */
#define KONTEND_WAITERS_SLEEPS (1U << 1)
/*
 * With KONTEND_FEATURE_BLAME. Where a waiter's holder is comes as a KONTEND_RECORD_HOLDER_STACK just
 * before it, after any stack sample, and not in its own record. This may interrupt the holder's CPU.
 */
#define KONTEND_WAITERS_HOLDERS (1U << 2)

/**
 * struct kontend_read_waiters - read the open waits, as KONTEND_RECORD_WAITER records
 * @size: in: the size of this structure
 * @flags: in: KONTEND_WAITERS_* bits
 * @batch: the buffer and the position
 *
 * No recorder is needed. If there is one, its filters apply. With totals=0,
 * waits are followed only while a recorder of the kernel's waits is enabled.
 */
struct kontend_read_waiters {
	__u32 size;
	__u32 flags;
	struct kontend_batch batch;
};

/**
 * struct kontend_read_list - read a list of records that needs no recorder
 * @size: in: the size of this structure
 * @from: in: leave out names whose id is below this; zero for other lists
 * @batch: the buffer and the position
 */
struct kontend_read_list {
	__u32 size;
	__u32 from;
	struct kontend_batch batch;
};

/**
 * struct kontend_read_stack_samples - take a recorder's KONTEND_RECORD_STACK_SAMPLE records
 * @size: in: the size of this structure
 * @reserved: zero
 * @batch: the buffer and the position
 * @unsampled: out: sleeps since the last read that may have been waits for a lock, and were not
 *	timed, since they needed a sample for which there was no room
 *
 * A sample can be read before its wait can. poll() returns while there is one.
 */
struct kontend_read_stack_samples {
	__u32 size;
	__u32 reserved;
	struct kontend_batch batch;
	__aligned_u64 unsampled;
};

/**
 * struct kontend_totals - every wait of one lock type since the module was loaded
 * @size: in: the size of this structure
 * @type: in: a KONTEND_LOCK_* below KONTEND_NR_KERNEL_LOCK_TYPES
 * @count: waits that have ended; the sum of @buckets
 * @wait_ns: their time
 * @duration_ns: time since the module was loaded
 * @buckets: their histogram
 * @open_count: waits that are open now
 * @open_ns: the time waited that is not in @wait_ns; the sum of the two never falls
 * @oldest_ns: the age of the oldest open wait; 0 if there is none
 *
 * A wait that began before the module was loaded counts from the loading on, and only in the
 * last three fields. Its time stays in @open_ns when it ends.
 *
 * If this device's recorder has KONTEND_CONFIG_SLEEPS, @type may be one of that flag's. Then only
 * @count and @wait_ns are set, to all that its statistics were ever given, cleared or not.
 */
struct kontend_totals {
	__u32 size;
	__u32 type;
	__aligned_u64 count;
	__aligned_u64 wait_ns;
	__aligned_u64 duration_ns;
	__aligned_u64 buckets[KONTEND_NR_BUCKETS];
	__aligned_u64 open_count;
	__aligned_u64 open_ns;
	__aligned_u64 oldest_ns;
};

#define KONTEND_CACHE_NAME_BYTES 64

/**
 * struct kontend_cache - the slab cache behind a KONTEND_CLASS_SLAB
 * @size: in: the size of this structure
 * @object_bytes: the size of its objects
 * @class_id: in: from a wait's key
 * @slot_bytes: the distance between objects
 * @reserved: zero
 * @name: its name; a merged cache goes by that of its first user
 */
struct kontend_cache {
	__u32 size;
	__u32 object_bytes;
	__aligned_u64 class_id;
	__u32 slot_bytes;
	__u32 reserved;
	char name[KONTEND_CACHE_NAME_BYTES];
};

#define KONTEND_REGION_PERCPU 1 /* CPU @id has its copy of a per-CPU symbol at @start + symbol */
#define KONTEND_REGION_NODE 2 /* node @id's struct pglist_data */
#define KONTEND_REGION_ZONE_LOCK 3 /* the lock of one of node @id's zones */
#define KONTEND_REGION_PAGES 4 /* the array of struct page, each @id bytes long */

/**
 * struct kontend_region - memory that holds locks and has no symbol
 * @size: in: the size of this structure
 * @index: in: which region, counting from 0; ENOENT past the last
 * @kind: a KONTEND_REGION_*; skip unknown ones
 * @id: as the kind says
 * @start: its address
 * @bytes: its length; 0 for KONTEND_REGION_PERCPU
 */
struct kontend_region {
	__u32 size;
	__u32 index;
	__u32 kind;
	__u32 id;
	__aligned_u64 start;
	__aligned_u64 bytes;
};

/**
 * struct kontend_cost - what watching one spinlock wait costs on this machine
 * @size: in: the size of this structure
 * @reserved: zero
 * @wait_ns: out: the time that a wait of no length takes, beyond that of a lock that is free
 *
 * The module calls the slow path on a lock of its own, and takes the quickest of
 * several tries. These waits are in no totals. If this device has enabled a recorder of its
 * own, that one alone gets them, and its work is part of the cost.
 */
struct kontend_cost {
	__u32 size;
	__u32 reserved;
	__aligned_u64 wait_ns;
};

#define KONTEND_UNLOAD_DISTURB (1U << 0) /* isolated CPUs may be made to run work */

#define KONTEND_OBSTACLE_NONE 0
#define KONTEND_OBSTACLE_IN_USE 1 /* by another open device, a module or a recorder */
#define KONTEND_OBSTACLE_ISOLATED_CPU 2
#define KONTEND_OBSTACLE_BUSY_CPU 3 /* it runs no ordinary work */
#define KONTEND_OBSTACLE_BUSY_THREAD 4 /* it never sleeps, and is real-time or in the kernel */

/**
 * struct kontend_unload - whether unloading the module would do harm just now
 * @size: in: the size of this structure
 * @flags: in: KONTEND_UNLOAD_*
 * @obstacle: out: a KONTEND_OBSTACLE_*
 * @cpu: out: the CPU, or that of the thread
 * @tid: out: the thread's id
 * @comm: out: its name
 * @reserved: out: zero
 *
 * Unloading runs work on every CPU and waits for every busy thread. This finds out within
 * some seconds whether that would end. If a CPU or a thread is in the way and the parameter
 * "autoloaded" is set, the totals stop, and start from zero at the next ioctl.
 */
struct kontend_unload {
	__u32 size;
	__u32 flags;
	__u32 obstacle;
	__u32 cpu;
	__u32 tid;
	char comm[KONTEND_COMM_BYTES];
	__u32 reserved;
};

/* What a thread is doing. A wait for a lock lasts until the thread has a CPU again. */
#define KONTEND_THREAD_RUNNING 0 /* on a CPU, which includes spinning */
#define KONTEND_THREAD_QUEUED 1 /* waiting for one */
#define KONTEND_THREAD_LOCK 2 /* off its CPU, in a wait for a lock that is being timed */
#define KONTEND_THREAD_IO_LOCK 3 /* the same, in one that the kernel counts as I/O wait */
#define KONTEND_THREAD_IO 4 /* in any other I/O wait */
#define KONTEND_THREAD_SLEEP 5 /* in any other sleep */
#define KONTEND_NR_THREAD_STATES 6

/**
 * struct kontend_thread_times - where the time of a recorder's threads went
 * @size: in: the size of this structure
 * @reserved: zero
 * @overflows: out: how often a thread could not be followed for lack of room, since the recorder
 *	was configured. There is room for nearly four times max_waiters.
 * @ns: out: the time in each KONTEND_THREAD_* since the last read, while it was enabled
 *
 * Only the filters on processes, threads and the cgroup apply.
 */
struct kontend_thread_times {
	__u32 size;
	__u32 reserved;
	__aligned_u64 overflows;
	__aligned_u64 ns[KONTEND_NR_THREAD_STATES];
};

/* The numbers hold no size, since the structures grow. */
#define KONTEND_IOC_TYPE 0xBD

/* struct kontend_info */
#define KONTEND_IOC_GET_INFO _IO(KONTEND_IOC_TYPE, 0)
/*
 * struct kontend_config. Gives this open device its recorder, once (EBUSY).
 * ESRCH: no such process or thread. ENOENT: no such cgroup. ENODEV: the mask
 * holds no possible CPU. ENOMEM: it would take over half of the available memory.
 */
#define KONTEND_IOC_CONFIGURE _IO(KONTEND_IOC_TYPE, 1)
/*
 * No argument. A recorder gets the waits that begin and end while it is enabled.
 * Repeating either is harmless. EUSERS: max_recorders are enabled. EPERM: this is
 * the resident recorder. Here and below, ENXIO: this device has no recorder yet.
 */
#define KONTEND_IOC_ENABLE _IO(KONTEND_IOC_TYPE, 2)
#define KONTEND_IOC_DISABLE _IO(KONTEND_IOC_TYPE, 3)
/* struct kontend_config, with the defaults filled in */
#define KONTEND_IOC_GET_CONFIG _IO(KONTEND_IOC_TYPE, 4)
/* struct kontend_state */
#define KONTEND_IOC_GET_STATE _IO(KONTEND_IOC_TYPE, 5)
/* struct kontend_read_stats. ENODATA: the recorder keeps no statistics. */
#define KONTEND_IOC_READ_STATS _IO(KONTEND_IOC_TYPE, 6)
/* struct kontend_read_waiters */
#define KONTEND_IOC_READ_WAITERS _IO(KONTEND_IOC_TYPE, 7)
/* struct kontend_totals. ENODATA: loaded with totals=0. */
#define KONTEND_IOC_GET_TOTALS _IO(KONTEND_IOC_TYPE, 8)
/* struct kontend_cache. ENOENT: no such cache, or not any more. */
#define KONTEND_IOC_GET_CACHE _IO(KONTEND_IOC_TYPE, 9)
/* struct kontend_region */
#define KONTEND_IOC_GET_REGION _IO(KONTEND_IOC_TYPE, 10)
/*
 * struct kontend_config. Enables the resident recorder, whose rings must be in
 * overwrite mode. Enables nest. EBUSY: it is enabled with other options.
 * ENOTEMPTY: it holds statistics taken with other options. EXDEV: only the
 * initial pid namespace can give it pids or tids.
 */
#define KONTEND_IOC_RESIDENT_ENABLE _IO(KONTEND_IOC_TYPE, 11)
/* No argument. Undoes one enable. EALREADY: none is outstanding. */
#define KONTEND_IOC_RESIDENT_DISABLE _IO(KONTEND_IOC_TYPE, 12)
/*
 * No argument. Makes the resident recorder this open device's, in place of
 * KONTEND_IOC_CONFIGURE. ENOENT: it was never enabled. Its rings have no consumer
 * page, and only the initial pid namespace can map them (EXDEV). If it is later
 * enabled with other options, ioctls follow it, but mapped rings fall silent and
 * mmap() gives ESTALE.
 */
#define KONTEND_IOC_RESIDENT_ATTACH _IO(KONTEND_IOC_TYPE, 13)
/* struct kontend_read_list, of KONTEND_RECORD_NAME in the order of their ids */
#define KONTEND_IOC_READ_NAMES _IO(KONTEND_IOC_TYPE, 14)
/* struct kontend_read_list, of KONTEND_RECORD_TIMER */
#define KONTEND_IOC_READ_TIMERS _IO(KONTEND_IOC_TYPE, 15)
/* struct kontend_counter_info. No recorder is needed. */
#define KONTEND_IOC_GET_COUNTER _IO(KONTEND_IOC_TYPE, 16)
/*
 * struct kontend_sampler_config. Gives the recorder a sampler, or changes the one it
 * has, at any time. ENODATA: it has no rings. EPERM: it is the resident recorder.
 */
#define KONTEND_IOC_SET_SAMPLER _IO(KONTEND_IOC_TYPE, 17)
/* struct kontend_sampler_state. Here and below, ENODATA: the recorder has no sampler. */
#define KONTEND_IOC_GET_SAMPLER _IO(KONTEND_IOC_TYPE, 18)
/*
 * struct kontend_watch. Adding twice is harmless. ESRCH: no such thread. ENOSPC: the
 * list is full. ENOENT: it is not on the list. EBUSY: it is a target's main thread.
 */
#define KONTEND_IOC_WATCH _IO(KONTEND_IOC_TYPE, 19)
/* struct kontend_cost. ENODATA: no source sees spinlock waits just now. */
#define KONTEND_IOC_MEASURE_COST _IO(KONTEND_IOC_TYPE, 20)
/* struct kontend_read_stack_samples. ENODATA: the recorder wants no sleeps. */
#define KONTEND_IOC_READ_STACK_SAMPLES _IO(KONTEND_IOC_TYPE, 21)
/* struct kontend_teach. No recorder is needed. */
#define KONTEND_IOC_TEACH _IO(KONTEND_IOC_TYPE, 22)
/* struct kontend_file. ENOENT: no such file, or another has taken its place in the module. */
#define KONTEND_IOC_GET_FILE _IO(KONTEND_IOC_TYPE, 23)
/* struct kontend_thread_times. ENODATA: the recorder keeps none. */
#define KONTEND_IOC_READ_THREAD_TIMES _IO(KONTEND_IOC_TYPE, 24)
/*
 * struct kontend_stored. ENODATA: the recorder has no KONTEND_CONFIG_BLAME. ENOENT: no such record,
 * or another has taken its place in the module.
 */
#define KONTEND_IOC_GET_STORED _IO(KONTEND_IOC_TYPE, 25)
/* struct kontend_object. ENOENT: no such object, or another has taken its place in the module. */
#define KONTEND_IOC_GET_OBJECT _IO(KONTEND_IOC_TYPE, 26)
/* struct kontend_unload. EPERM: it needs CAP_SYS_MODULE. */
#define KONTEND_IOC_PREPARE_UNLOAD _IO(KONTEND_IOC_TYPE, 27)

#endif /* _UAPI_LINUX_KONTEND_H */
