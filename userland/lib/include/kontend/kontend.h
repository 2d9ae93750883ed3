/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libkontend's device client: the ioctls and rings of /dev/kontend. Link with -lkontend.
 * These rules hold for the functions here and in <kontend/sampler.h>. The library's
 * other half, the instrumentation in <kontend/trace.h>, has rules of its own.
 *
 * - A function that can fail returns a negative errno; <linux/kontend.h> says
 *   what each means. None prints, exits or loads the module.
 * - Set the size field of every structure that you pass in, so that your program
 *   keeps working when the structure grows:
 *
 *	struct kontend_info info = { .size = sizeof(info) };
 *
 * - They keep no global state. Any number of threads may use a device at once;
 *   a reader belongs to one thread at a time.
 */
#ifndef KONTEND_KONTEND_H
#define KONTEND_KONTEND_H

#include <linux/kontend.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An open device, and so at most one recorder. */
struct kontend;

/*
 * Open KONTEND_DEVICE, close-on-exec. -ENOENT: the module is not loaded. -EACCES
 * or -EPERM: capabilities are lacking, or the kernel is locked down. -EPROTO: the
 * module has another KONTEND_ABI_VERSION.
 */
int kontend_open(struct kontend **device);
/* Close its readers first. NULL is harmless. */
void kontend_close(struct kontend *device);
/* For poll(): readable when a ring holds wakeup_bytes. The device owns it. */
int kontend_fd(const struct kontend *device);
/* The time now, on the clock of records: CLOCK_MONOTONIC without a time namespace's offset. */
uint64_t kontend_now_ns(const struct kontend *device);

/* The module. These need no recorder. */
int kontend_get_info(struct kontend *device, struct kontend_info *info);
/* Set @totals->type. */
int kontend_get_totals(struct kontend *device, struct kontend_totals *totals);
/* Set @cache->class_id. */
int kontend_get_cache(struct kontend *device, struct kontend_cache *cache);
/* Set @region->index. */
int kontend_get_region(struct kontend *device, struct kontend_region *region);

/* This device's recorder. */
int kontend_configure(struct kontend *device, const struct kontend_config *config);
int kontend_enable(struct kontend *device);
int kontend_disable(struct kontend *device);
int kontend_get_config(struct kontend *device, struct kontend_config *config);
int kontend_get_state(struct kontend *device, struct kontend_state *state);
/* This needs no recorder, but one that is enabled counts towards the cost. */
int kontend_measure_cost(struct kontend *device, struct kontend_cost *cost);

/*
 * The resident recorder. Attaching to it takes the place of kontend_configure(). A module
 * that a command loaded for its own use may go with that command: "kontend load" keeps it.
 */
int kontend_resident_enable(struct kontend *device, const struct kontend_config *config);
int kontend_resident_disable(struct kontend *device);
int kontend_resident_attach(struct kontend *device);

/*
 * Gets each record of a list, valid until it returns. Skip types that you do not
 * know. A result other than 0 ends the read, which then returns it.
 */
typedef int (*kontend_record_fn)(const struct kontend_record *record, void *data);

/*
 * Call @callback for each row. Set @stats->flags; its batch is not used, and its
 * other fields come back summed over the whole read. With KONTEND_STATS_CLEAR,
 * ending the read early loses the rest of the batch in hand.
 */
int kontend_read_stats(struct kontend *device, struct kontend_read_stats *stats,
		       kontend_record_fn callback, void *data);
/* Call @callback for each open wait. @flags are KONTEND_WAITERS_* bits. */
int kontend_read_waiters(struct kontend *device, uint32_t flags, kontend_record_fn callback,
			 void *data);
/*
 * Call @callback for the names that instrumented modules' records refer to, from the id
 * @from on, or for those modules' timers. Both need KONTEND_FEATURE_ANNOTATIONS, and no recorder.
 */
int kontend_read_names(struct kontend *device, uint32_t from, kontend_record_fn callback,
		       void *data);
int kontend_read_timers(struct kontend *device, kontend_record_fn callback, void *data);

/*
 * Sleeps, as <linux/kontend_sleep.h> describes them. These need KONTEND_FEATURE_SLEEPS. The
 * first calls @callback for each stack sample that the recorder has, and removes it.
 */
int kontend_read_stack_samples(struct kontend *device, uint64_t *unsampled,
			       kontend_record_fn callback, void *data);
int kontend_teach(struct kontend *device, const struct kontend_teach *rules);
/* Set @file->class_id. */
int kontend_get_file(struct kontend *device, struct kontend_file *file);

/* Takes the time since the last call. This needs KONTEND_FEATURE_THREAD_TIMES. */
int kontend_read_thread_times(struct kontend *device, struct kontend_thread_times *times);

/* Set @stored->id, from a blame. This needs KONTEND_FEATURE_BLAME. */
int kontend_get_stored(struct kontend *device, struct kontend_stored *stored);
/* The blame of a wait or row with that @stack, or NULL if @record has none. */
const struct kontend_blame *kontend_record_blame(const struct kontend_record *record,
						 const struct kontend_stack *stack);

/* The id of the object of a wait, row, hold or waiter from the module; or 0. */
uint64_t kontend_record_object(const struct kontend_record *record);
/* Set @object->id to such an id. */
int kontend_get_object(struct kontend *device, struct kontend_object *object);

/* The return addresses of @stack, which is a member of @record. */
const uint64_t *kontend_stack_frames(const struct kontend_record *record,
				     const struct kontend_stack *stack);

/* The rings of one recorder, merged in time order. */
struct kontend_reader;

/*
 * Map the rings of @device's recorder. Reading starts where the last reader of a
 * drop-newest ring stopped, and at the oldest record of an overwriting one. Only
 * the latter can have several readers at once. -ENODATA: no events are kept.
 */
int kontend_reader_open(struct kontend *device, struct kontend_reader **reader);
/* NULL is harmless. */
void kontend_reader_close(struct kontend_reader *reader);

/* Hold nothing back: for a recorder that is disabled, or for a snapshot. */
#define KONTEND_READER_DRAIN (1U << 0)

/*
 * Point *@record at the oldest unread record of any CPU and return 1, or return 0
 * at the end of a sweep. A sweep takes in what the rings held when it began, so it
 * ends however fast they fill; the next call begins another. Without
 * KONTEND_READER_DRAIN it leaves the last 10 ms for later (less if a ring is
 * filling up), since another CPU may still be writing something older.
 *
 * The record is a whole copy, valid until the next call, with its time in
 * nanoseconds of the initial time namespace's CLOCK_MONOTONIC. Every missing
 * event is reported by a KONTEND_RECORD_LOSS. It reads the clock once a sweep, and
 * never blocks. -EBADMSG: a ring is damaged.
 */
int kontend_reader_next(struct kontend_reader *reader, uint32_t flags,
			const struct kontend_record **record);

/*
 * Sleep until a ring holds wakeup_bytes (1) or for @timeout_ms (0; -1 is forever).
 * -EINTR: a signal came. Fewer bytes wake nobody, so read after a timeout too.
 */
int kontend_reader_wait(struct kontend_reader *reader, int timeout_ms);

/**
 * struct kontend_accounts - what became of the events offered to rings
 * @size: in: the size of this structure
 * @reserved: zero
 * @written: offered, by the writer's count
 * @read: returned by kontend_reader_next(), or taken by an earlier reader
 * @dropped: refused by a full ring
 * @overwritten: gone before this reader came to them
 * @unread: still there, counted by walking the ring
 *
 * While nothing writes, @written is the sum of the other four.
 */
struct kontend_accounts {
	uint32_t size;
	uint32_t reserved;
	uint64_t written;
	uint64_t read;
	uint64_t dropped;
	uint64_t overwritten;
	uint64_t unread;
};

#define KONTEND_ALL_CPUS (-1)

/* The accounts of one CPU's ring (-ENXIO if it has none), or the sum of all. */
int kontend_reader_accounts(struct kontend_reader *reader, int cpu,
			    struct kontend_accounts *accounts);

#ifdef __cplusplus
}
#endif

#endif
