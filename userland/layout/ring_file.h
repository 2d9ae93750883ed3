/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The memory that an application shares with its readers, which is also the file that
 * KONTEND_RING names. Documentation/ring-file-format.rst describes it. It is permanent:
 * structures only grow at their end, and readers skip blocks and records they do not know.
 *
 * It is a header and then blocks, which are only ever added. Every time in it is in
 * nanoseconds of the initial time namespace's CLOCK_MONOTONIC, and every thread and process
 * id is as the application sees it. A reader must trust none of it.
 */
#ifndef LAYOUT_RING_FILE_H
#define LAYOUT_RING_FILE_H

#include <assert.h>
#include <linux/kontend_annotation.h>
#include <linux/kontend_ring.h>
#include <stdint.h>

#define APP_MAGIC "\x89KONRING"
#define APP_VERSION 1
/* Without KONTEND_RING, the memory is a memfd of this name that cannot shrink. */
#define APP_MEMFD_NAME "kontend"
#define APP_SHIM_NAME "libkontend-pthread.so"
#define APP_ASAN_OPTION "verify_asan_link_order=0" /* without which the shim is refused */

/*
 * "NAME:TOKEN". A process that creates its memory connects to the abstract SOCK_SEQPACKET
 * socket NAME and, if that is root's or its own user's, sends TOKEN and the descriptor. A shim that
 * has to stand aside sends TOKEN and a struct app_notice instead.
 */
#define APP_ENV_READER "KONTEND_READER"
#define APP_ENV_RING "KONTEND_RING"
#define APP_ENV_RING_SIZE "KONTEND_RING_SIZE" /* a size, as the command's options take it */
#define APP_ENV_LEVEL "KONTEND_LEVEL" /* debug, info, important or off */
#define APP_ENV_MALLOC "KONTEND_MALLOC" /* yes: publish malloc statistics from the start */

#define APP_BLOCK_ALIGN 64
#define APP_MAX_BYTES (1ULL << 32)
#define APP_MIN_RING_BYTES (64U << 10) /* the least that can be asked for */
#define APP_DEFAULT_RING_BYTES (1U << 20) /* what a ring grows to unasked */
#define APP_MAX_RING_BYTES (16U << 20)
#define APP_MAX_NAMES 131072 /* ids are 1 to this */
#define APP_MAX_TIMERS 4095

#define APP_FORKED (1U << 0) /* the process has not called exec since it was forked */
#define APP_EXITED (1U << 1) /* it called exit() */

#define APP_REQUEST_MALLOC (1U << 0)

/* Why the shim leaves a process's locks alone. */
enum app_obstacle {
	APP_OBSTACLE_NONE,
	APP_OBSTACLE_LIBC, /* its C library is not glibc */
	APP_OBSTACLE_SANITIZER, /* ThreadSanitizer or MemorySanitizer */
};

/* This follows the program's name. */
static inline const char *app_obstacle_text(unsigned int obstacle)
{
	return obstacle == APP_OBSTACLE_LIBC ? "is built for another C library than glibc" :
					       "is built with ThreadSanitizer or MemorySanitizer";
}

struct app_notice {
	uint8_t obstacle;
	char program[63]; /* its name, padded with NULs */
};

/* The only part that a reader may write. */
struct app_requests {
	uint32_t level; /* the threshold, a KONTEND_LEVEL_*; it applies at once */
	uint32_t flags; /* APP_REQUEST_* bits */
	uint32_t ring_bytes; /* threads move to rings of this size before theirs overflow */
	uint32_t reserved;
};

/* Counts of what found no room, beyond what the rings count themselves. */
struct app_drops {
	uint64_t events; /* had no ring to go to */
	uint64_t measurements; /* of timers and of lock waits */
	uint64_t counter_changes;
	uint64_t names; /* past APP_MAX_NAMES, or known only to the process */
};

/* malloc's statistics. The comments give their names in mallinfo2(). */
struct app_malloc {
	uint64_t seq; /* odd while the rest changes; 0 if there never were any */
	uint64_t time_ns;
	uint64_t arena_bytes; /* arena */
	uint64_t mapped_bytes; /* hblkhd */
	uint64_t used_bytes; /* uordblks */
	uint64_t free_bytes; /* fordblks */
	uint64_t releasable_bytes; /* keepcost */
};

struct app_header {
	char magic[8]; /* written last */
	uint32_t version;
	uint32_t size; /* of this structure */
	uint32_t first_block; /* its offset */
	uint32_t flags; /* APP_* bits */
	uint64_t used_bytes; /* where the last block ends; released once that is set up */
	uint32_t pid;
	uint32_t parent_pid;
	uint64_t pid_namespace; /* its inode number; 0 if unknown */
	uint64_t start_ns; /* when this memory was created */
	uint64_t base_ns; /* the default profiler's base time */
	int64_t wall_offset_ns; /* CLOCK_REALTIME less the clock of records, at the start */
	char boot_id[40]; /* as in /proc, padded with NULs, like the next two */
	char comm[KONTEND_COMM_BYTES];
	char node[72];
	struct app_requests requests;
	uint64_t reserved[5];
	struct app_drops drops;
	struct app_malloc malloc;
};

enum app_block_kind {
	APP_BLOCK_RING = 1, /* struct app_ring */
	APP_BLOCK_NAMES, /* struct app_names */
	APP_BLOCK_THREADS, /* struct app_threads */
	APP_BLOCK_TIMER, /* struct app_timer; the id is that of its name */
	APP_BLOCK_TIMER_SHARD, /* struct app_shard; the id is a timer's */
	APP_BLOCK_WAIT_SHARD, /* struct app_shard; the id is a KONTEND_LOCK_* */
	APP_BLOCK_COUNTER, /* struct app_counter; the id is that of its name */
	APP_BLOCK_OPEN_WAIT, /* struct app_open_wait */
};

/* The start of every block. It never changes. */
struct app_block {
	uint32_t kind;
	uint32_t id;
	uint64_t bytes; /* in the whole block, a multiple of APP_BLOCK_ALIGN */
};

/*
 * A ring in overwrite mode, on KONTEND_CLOCK_MONOTONIC, whose cpu is 0. One thread at a time
 * writes it, and another may carry on: only a record's own tid says whose it is. A thread may have
 * several. A KONTEND_RECORD_PAD may stand anywhere, and the header's "written" can count an event
 * that is not there yet.
 */
struct app_ring {
	struct app_block block;
	struct kontend_ring_header header; /* its data_offset counts from itself */
};

/* Struct kontend_name_records, whose ids count up from 1 through all such blocks. */
struct app_names {
	struct app_block block;
	uint64_t used_bytes; /* of the records; released before any new id is used */
	uint64_t records[];
};

struct app_thread {
	uint32_t seq; /* odd while the rest changes */
	uint32_t tid; /* 0 in an unused entry */
	uint64_t start_ns; /* no record of the thread is older */
	char comm[KONTEND_COMM_BYTES];
};

/* Threads' names, in no order. In time, a new thread takes the entry of one that has exited. */
struct app_threads {
	struct app_block block;
	struct app_thread threads[]; /* as many as fit */
};

#define APP_TIMER_QUIET (1U << 0)

struct app_timer {
	struct app_block block;
	uint32_t description; /* a name's id */
	uint32_t flags; /* APP_TIMER_* bits */
};

/*
 * A shard: one thread's part of a timer's measurements, or of the waits for one type of lock. Add
 * up the blocks of one kind and id. The count is the sum of the buckets, which are written last.
 */
struct app_shard {
	struct app_block block;
	uint64_t total_ns;
	uint64_t min_ns; /* UINT64_MAX at first */
	uint64_t max_ns;
	uint64_t buckets[KONTEND_NR_BUCKETS];
};

struct app_counter {
	struct app_block block;
	int64_t value;
};

#define APP_OPEN_WAIT_BYTES 1408 /* the least that such a block has, and all that is read of it */

/*
 * The wait that a thread is in. Its record is as it will be in the ring, but its time is the
 * wait's start, and it has no sequence number, lengths or result. It outlasts a thread that dies.
 */
struct app_open_wait {
	struct app_block block;
	uint64_t seq; /* odd while a wait is open; the record changes only while it is even */
	uint64_t record[];
};

static_assert(sizeof(struct app_header) == 344, "the header's layout is permanent");
static_assert(sizeof(struct app_ring) == 112, "a ring's layout is permanent");
static_assert(sizeof(struct app_thread) == 32, "a thread's layout is permanent");
static_assert(sizeof(struct app_shard) == 1320, "the layout of a shard is permanent");

#endif
