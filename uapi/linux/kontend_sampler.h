/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * A recorder's sampler, which writes counters of threads, processes, CPUs and the
 * system to its rings while it is enabled. The recorder's filters choose the threads
 * and CPUs. The ioctls' numbers are in <linux/kontend.h>.
 */
#ifndef _UAPI_LINUX_KONTEND_SAMPLER_H
#define _UAPI_LINUX_KONTEND_SAMPLER_H

#include <linux/kontend_record.h>
#include <linux/types.h>

#define KONTEND_DEFAULT_PERIOD_NS 50000000ULL
#define KONTEND_DEFAULT_FAST_PERIOD_NS 7000000ULL
#define KONTEND_DEFAULT_REPEAT_NS 1000000000ULL
#define KONTEND_MIN_PERIOD_NS 1000000ULL
#define KONTEND_MAX_PERIOD_NS 3600000000000ULL
#define KONTEND_MAX_WATCHED 256
#define KONTEND_MAX_SAMPLED_THREADS 131072

#define KONTEND_SCOPE_THREAD 0
#define KONTEND_SCOPE_PROCESS 1
#define KONTEND_SCOPE_SYSTEM 2
#define KONTEND_SCOPE_CPU 3

#define KONTEND_UNIT_COUNT 0
#define KONTEND_UNIT_NS 1
#define KONTEND_UNIT_BYTES 2
#define KONTEND_UNIT_HERTZ 3
#define KONTEND_UNIT_THOUSANDTHS 4
#define KONTEND_UNIT_LETTER 5 /* an ASCII code */

#define KONTEND_COUNTER_CUMULATIVE (1U << 0) /* it only grows */

#define KONTEND_COUNTER_NAME_BYTES 32
#define KONTEND_COUNTER_REASON_BYTES 96

/**
 * struct kontend_counter_info - one counter that the module knows
 * @size: in: the size of this structure
 * @index: in: which one, counting from 0; ENOENT past the last
 * @scope: a KONTEND_SCOPE_*; skip unknown ones
 * @bit: its bit in the masks of that scope's records, while the module stays loaded
 * @unit: a KONTEND_UNIT_*
 * @flags: KONTEND_COUNTER_* bits
 * @name: permanent, and unique within the scope
 * @absent: why this kernel does not provide it; empty if it does. With a sampler,
 *	as things stood when that was set up.
 */
struct kontend_counter_info {
	__u32 size;
	__u32 index;
	__u32 scope;
	__u32 bit;
	__u32 unit;
	__u32 flags;
	char name[KONTEND_COUNTER_NAME_BYTES];
	char absent[KONTEND_COUNTER_REASON_BYTES];
};

/* Sample watched threads and CPU frequencies at the fast period, not the normal one. */
#define KONTEND_SAMPLER_HIGH_FREQUENCY (1U << 0)
/* Leave out the caller's process: with its id as the filter, only what it starts is left. */
#define KONTEND_SAMPLER_NOT_CALLER (1U << 1)
/* Take every thread, whatever the filters say. */
#define KONTEND_SAMPLER_ALL_THREADS (1U << 2)
/*
 * Write the closing values and stop sampling. The ioctl does not wait for that, so the caller can
 * read the values as they come. KONTEND_IOC_DISABLE also writes them, but only those that fit.
 */
#define KONTEND_SAMPLER_PAUSED (1U << 3)

/**
 * struct kontend_sampler_config - how a sampler runs
 * @size: the size of this structure
 * @flags: KONTEND_SAMPLER_* bits. NOT_CALLER and ALL_THREADS cannot change later.
 * @period_ns: between normal passes; 0 for the default
 * @fast_period_ns: between high-frequency passes; 0 for the default
 * @repeat_ns: write unchanged values again after this long; 0 for never or, in
 *	overwrite mode, for the default. That mode also repeats them once their ring
 *	has moved on by half its size.
 *
 * The times run from KONTEND_MIN_PERIOD_NS to KONTEND_MAX_PERIOD_NS.
 */
struct kontend_sampler_config {
	__u32 size;
	__u32 flags;
	__aligned_u64 period_ns;
	__aligned_u64 fast_period_ns;
	__aligned_u64 repeat_ns;
};

/**
 * struct kontend_sampler_state - what a sampler is doing
 * @size: in: the size of this structure
 * @flags: the KONTEND_SAMPLER_* bits in force
 * @period_ns: as configured, with the default filled in
 * @fast_period_ns: likewise
 * @repeat_ns: likewise
 * @passes: normal passes finished
 * @missed: normal ticks that got no pass, since an earlier one was late or long
 * @fast_passes: high-frequency passes finished
 * @fast_missed: high-frequency ticks that got none
 * @cpu_ns: the CPU time that sampling has taken
 * @undelivered: records that no ring took. The next pass writes those values afresh.
 * @sampling: 1 from the start until the closing values are written, else 0
 * @nr_threads: threads followed, at most KONTEND_MAX_SAMPLED_THREADS
 * @nr_left_out: threads that the last pass lacked the room or the memory to follow
 * @nr_watched: entries used in @watched
 * @watched: the watch list
 */
struct kontend_sampler_state {
	__u32 size;
	__u32 flags;
	__aligned_u64 period_ns;
	__aligned_u64 fast_period_ns;
	__aligned_u64 repeat_ns;
	__aligned_u64 passes;
	__aligned_u64 missed;
	__aligned_u64 fast_passes;
	__aligned_u64 fast_missed;
	__aligned_u64 cpu_ns;
	__aligned_u64 undelivered;
	__u32 sampling;
	__u32 nr_threads;
	__u32 nr_left_out;
	__u32 nr_watched;
	__u32 watched[KONTEND_MAX_WATCHED];
};

#define KONTEND_WATCH_ADD 0
#define KONTEND_WATCH_REMOVE 1
/* Add a thread that cannot be removed, as the main threads of the recorder's pids are. */
#define KONTEND_WATCH_TARGET 2

/**
 * struct kontend_watch - a change to the watch list
 * @size: the size of this structure
 * @action: a KONTEND_WATCH_*
 * @tid: any thread, whatever the filters say. The list holds the thread, not its id.
 * @reserved: zero
 */
struct kontend_watch {
	__u32 size;
	__u32 action;
	__u32 tid;
	__u32 reserved;
};

#define KONTEND_SAMPLE_FIRST (1U << 0) /* earlier records with this id were another's */
#define KONTEND_SAMPLE_CLOSING (1U << 1) /* the subject has gone, or sampling it has stopped */

/**
 * struct kontend_sample_record - the counters of one subject that changed
 * @header: it belongs to no thread, and to the CPU that the sampler ran on
 * @task: the thread, or the process with its id twice; zero for other scopes
 * @time_ns: when they were read, on the initial time namespace's CLOCK_MONOTONIC
 * @held_ns: when they were read before that
 * @mask: a bit for each counter that has a value for @time_ns
 * @held_mask: a bit for each that has one for @held_ns: the last sample before a
 *	change, unless it was written then
 * @id: the thread, process or CPU; 0 for the system
 * @scope: a KONTEND_SCOPE_*
 * @flags: KONTEND_SAMPLE_* bits
 * @values_offset: bytes from the record's start to signed 64-bit values: those of
 *	@held_mask, lowest bit first, and then those of @mask
 *
 * A first, repeated or closing record has all that the subject has. A CPU's
 * frequencies come in records of their own.
 */
struct kontend_sample_record {
	struct kontend_record header;
	struct kontend_task task;
	__aligned_u64 time_ns;
	__aligned_u64 held_ns;
	__aligned_u64 mask;
	__aligned_u64 held_mask;
	__u32 id;
	__u8 scope;
	__u8 flags;
	__u16 values_offset;
};

#endif /* _UAPI_LINUX_KONTEND_SAMPLER_H */
