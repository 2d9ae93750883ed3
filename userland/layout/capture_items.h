/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The dictionary entries and stream items that a capture file stores as they are in memory.
 * Each may only grow at its end, and a reader takes what an older record lacks as zero.
 */
#ifndef LAYOUT_CAPTURE_ITEMS_H
#define LAYOUT_CAPTURE_ITEMS_H

#include <linux/kontend.h>
#include <stdint.h>

/* A machine that was measured, or one worker on it. Text fields are string ids, here and below. */
struct capture_node {
	uint32_t name;
	uint32_t kernel_release;
	uint32_t nr_cpus; /* those measured */
	uint32_t hook; /* KONTEND_HOOK_* */
	int64_t wall_offset_ns; /* CLOCK_REALTIME minus CLOCK_MONOTONIC */
	uint32_t cpu_model;
	uint32_t command; /* the command line that measured it */
	/* The labels that a program saved a profiler with. They count only if @is_worker is 1. */
	uint32_t worker_type;
	uint32_t tag;
	int64_t worker;
	uint32_t is_worker;
	uint32_t types; /* the mask of the lock types that were measured; 0 before release 0.3 */
};

struct capture_frame {
	uint64_t address;
	uint32_t function; /* a bare, demangled name; 0 if unknown */
	uint32_t offset; /* into the function, or else into the object */
	uint32_t object; /* a module or a file; 0 for the kernel itself */
	uint32_t user; /* 1 in an application */
	uint32_t file; /* of its source; 0 if unknown */
	uint32_t line;
};

enum capture_named_by {
	NAMED_BY_NONE,
	NAMED_BY_CALLER,
	NAMED_BY_CACHE,
	NAMED_BY_MEMBER,
	NAMED_BY_SYMBOL,
	NAMED_BY_TYPE,
	NAMED_BY_PATH,
	NAMED_BY_ID,
};

/* One lock. Those with the same name are instances of a class. */
struct capture_lock {
	uint64_t address; /* 0 if instances were merged */
	uint32_t name; /* never holds an address */
	uint32_t named_by;
	/* These tell apart applications' locks that have one address. Both may be 0. */
	uint32_t pid; /* the process in whose own memory it is */
	uint32_t memory; /* a hash of its place in shared memory */
	uint32_t object; /* the file, mount, process or socket that it belongs to; 0 if unknown */
	uint32_t reserved;
};

struct capture_task {
	uint32_t tid;
	uint32_t pid;
	uint32_t comm;
	uint32_t process_comm;
	uint32_t cgroup; /* its path */
	uint32_t pod; /* "namespace/name" under Kubernetes */
	uint32_t ancestors; /* its process's, as far as known, from the parent up: "977 412 1" */
};

/* A holder state beyond KONTEND_HOLDER_*: the spinlock's previous contended acquirer. */
#define CAPTURE_HOLDER_INFERRED 0x80

/* The module's hook on the scheduler saw it. Other waits for an application's lock are its own. */
#define SITE_IS_SLEEP (1U << 0)

/* No more sites than this follow one another by their holders' waits. */
#define CAPTURE_MAX_CHAIN 8

/* Who waited for what, where, behind whom. */
struct capture_site {
	uint32_t node;
	uint32_t lock;
	uint32_t stack;
	uint32_t waiter; /* a task; 0 in an interrupt */
	uint32_t holder; /* a task */
	uint8_t type; /* KONTEND_LOCK_* */
	uint8_t context; /* KONTEND_CONTEXT_* */
	uint8_t holder_state; /* KONTEND_HOLDER_* */
	uint8_t flags; /* SITE_* bits */
	uint32_t holder_stack; /* as it let go, from the code that did; for a waiter, where it is */
	uint32_t holder_wait; /* an earlier site: what the holder itself mostly waited for */
	uint32_t throttled_by; /* a string: the cgroup whose quota stopped the holder */
	uint32_t interval; /* a string, which analysis sets and files leave out */
	uint32_t holder_interval; /* likewise */
};

/* An entry refers only to kinds before its own, and a site to earlier sites. */
enum capture_kind {
	CAPTURE_STRING,
	CAPTURE_NODE,
	CAPTURE_FRAME,
	CAPTURE_STACK,
	CAPTURE_LOCK,
	CAPTURE_TASK,
	CAPTURE_SITE,
	CAPTURE_NR_KINDS,
};

/* Beside KONTEND_BLIND_*: the device was out of reach, so only applications were measured. */
#define CAPTURE_BLIND_KERNEL (1U << 16)
/* An application's memory was damaged, or the application could not be followed. */
#define CAPTURE_BLIND_APPLICATION (1U << 17)
/* The resident recorder lacked rules for some applications' code, so sleeps there went untold. */
#define CAPTURE_BLIND_UNTAUGHT (1U << 18)
#define CAPTURE_BLIND_KNOWN                                                             \
	(KONTEND_BLIND_SPINLOCKS | KONTEND_BLIND_CLOCK | KONTEND_BLIND_SLEEPS |         \
	 KONTEND_BLIND_RWSEM_SPINS | CAPTURE_BLIND_KERNEL | CAPTURE_BLIND_APPLICATION | \
	 CAPTURE_BLIND_UNTAUGHT)

/* A measured process keeps waits for its locks from the kernel, or makes them look like idling. */
#define CAPTURE_HIDDEN_GO (1U << 0)
#define CAPTURE_HIDDEN_JAVA (1U << 1)

/* A period's struct kontend_thread_times. */
struct capture_thread_times {
	uint32_t filter; /* a string, the options that chose the threads; 0 if none were timed */
	uint32_t is_narrowed; /* 1 if other filters leave out some of their waits for locks */
	uint64_t overflows; /* since the measurement began */
	uint64_t ns[KONTEND_NR_THREAD_STATES];
};

/* A stretch of time, and what its rows do not hold. */
struct capture_period {
	uint32_t node;
	uint32_t blind; /* KONTEND_BLIND_* and CAPTURE_BLIND_* */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t dropped_count;
	uint64_t dropped_wait_ns;
	uint64_t dropped_spin_ns;
	uint64_t missed;
	/* Dropped waits that a filter left out, since they may or may not match it. */
	uint64_t undecided_count;
	uint64_t undecided_wait_ns;
	uint64_t hidden; /* CAPTURE_HIDDEN_* */
	struct capture_thread_times threads;
	struct kontend_spin_watch spin_watch;
};

/* A reason beside KONTEND_LOSS_*: an application wrote over its ring, or cut it short. */
#define CAPTURE_LOSS_DAMAGED 0x80

/* Events of any kind that a ring lost. */
struct capture_loss {
	uint32_t node;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t count;
	uint32_t reason; /* KONTEND_LOSS_* */
	uint32_t task; /* whose ring it is, in an application; 0 for the kernel's */
};

#define CAPTURE_ELAPSED_UNKNOWN UINT64_MAX

/* Only lists show it: no row or event will. Its age may be an estimate. */
#define WAITER_IS_UNTIMED (1U << 0)
/* Never in a file: a time range moved it back, so its holder is that of a later time. */
#define WAITER_IS_REWOUND (1U << 31)

/* A wait that was open at @time_ns. */
struct capture_waiter {
	uint32_t site;
	uint32_t cpu;
	uint32_t holder_stack;
	uint32_t flags; /* WAITER_* bits */
	uint64_t time_ns;
	uint64_t wait_id;
	uint64_t elapsed_ns;
};

enum capture_annotation_kind {
	ANNOTATION_MESSAGE,
	ANNOTATION_ENTRY,
	ANNOTATION_CALL,
	ANNOTATION_RETURN,
	ANNOTATION_INTERVAL,
	ANNOTATION_COUNTER,
	NR_ANNOTATION_KINDS,
};

#define ANNOTATION_FROM_KERNEL (1U << 0)
#define ANNOTATION_TRUNCATED (1U << 1)
#define ANNOTATION_READ_BACK (1U << 2) /* no event, but a counter's value as its reader found it */

enum capture_scope {
	SCOPE_THREAD,
	SCOPE_PROCESS,
	SCOPE_SYSTEM,
	SCOPE_CPU,
	SCOPE_CGROUP,
	NR_SCOPES,
};

enum capture_unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_HERTZ,
	UNIT_THOUSANDTHS,
	UNIT_LETTER,
	NR_UNITS,
};

/* A sampled counter that the machine provides, or why it does not. Comes before its samples. */
struct capture_counter {
	uint32_t node;
	uint32_t name; /* a string, unique within its scope */
	uint32_t absent; /* a string, the reason; 0 if it is provided */
	uint8_t scope; /* enum capture_scope */
	uint8_t unit; /* enum capture_unit */
	uint8_t cumulative; /* 1 if it only grows, so that its rate is what matters */
	uint8_t reserved;
};

/* One value of a sampled counter. It holds until the next. */
struct capture_sample {
	uint32_t node;
	uint32_t name;
	uint32_t subject; /* a task, for a thread or process; a string, the path, for a cgroup */
	uint8_t scope; /* enum capture_scope */
	uint8_t reserved[3];
	uint64_t id; /* of the thread, process, CPU or cgroup; 0 for the system */
	uint64_t time_ns;
	int64_t value;
};

#endif
