/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One segment of an application's memory, as a source. A process may have several. */
#ifndef SOURCE_APPS_APP_H
#define SOURCE_APPS_APP_H

#include <sys/types.h>

#include "capture/lock_types.h"
#include "ring/ring.h"
#include "source/apps/shm_index.h"
#include "source/apps/shm_map.h"
#include "source/source.h"
#include "source/timer_log.h"

struct app_ring_reader {
	struct ring ring;
	struct app *app;
	uint32_t offset; /* of the ring's header */
	uint32_t tid; /* of its latest record, as the application knows it */
	uint32_t task; /* that thread's; 0 if it must be looked up */
};

struct wait_totals {
	uint64_t count;
	uint64_t wait_ns;
};

struct app {
	/* Set these before app_open(). */
	struct source_context *context;
	uint32_t pid; /* in our pid namespace; 0 for a file */
	const char *path; /* of that file, for messages */
	struct shm_map mapping; /* all zero if the memory is the caller's */

	/* These are the caller's too. */
	dev_t device;
	ino_t inode;
	bool is_memfd;
	bool only_tids; /* only the threads that the configuration lists are wanted */
	bool ended; /* nothing writes it any more */
	uint64_t earliest_ns; /* records outside these times are damaged */
	uint64_t latest_ns;

	struct shm_index index;
	struct app_ring_reader **rings;
	size_t nr_rings;
	bool backlogged; /* at the pace of the last sweep, a ring would soon be full */

	/* private: */
	size_t rings_capacity;
	size_t nr_ring_blocks; /* that have been looked at */
	struct names_app *names;
	uint64_t dropped; /* events to report at the end of the sweep */
	uint64_t damaged;
	uint64_t ringless; /* the header's count of dropped events, as last seen */
	bool has_lost;
	bool fault_reported;
	bool drops_reported;
	struct timer_log timers;
	struct intern counter_values;
	struct open_wait *open_waits; /* one for each in the index */
	size_t open_waits_capacity;
	struct wait_totals waited[MAX_LOCK_TYPES]; /* by its own count, before this sweep */
	struct wait_totals accounted[MAX_LOCK_TYPES]; /* read, dropped, or before our time */
};

/* Returns NULL, or why it cannot be read. Either way, end with app_close(). */
const char *app_open(struct app *app, const void *memory, size_t bytes);
void app_close(struct app *app);
/* Has this sweep left nothing behind? */
bool app_is_drained(const struct app *app);

/* A dictionary only grows, so past some size applications may add no more to it. */
bool app_may_name(const struct app *app);
/* The capture's string for the application's name @id, and its task for a thread. */
uint32_t app_name(struct app *app, uint32_t id);
uint32_t app_task(struct app *app, uint32_t own_tid);
/* @count events are lost, because of @fault. */
void app_note_damage(struct app *app, uint64_t count, const char *fault);
/* Say on standard error that it has @trouble, because of @cause, and what to do. */
void app_explain(const struct app *app, const char *trouble, const char *cause, const char *advice);

#endif
