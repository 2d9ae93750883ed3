/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that keeps counters for the locks with the most waiting lately, for as long as a session
 * runs. Each period's waiting goes to its lock's counter if that is named then, and otherwise to
 * the rest of its type. So no counter ever falls, and together they hold everything once.
 */
#ifndef SERVE_HOT_LOCKS_H
#define SERVE_HOT_LOCKS_H

#include "capture/lock_types.h"
#include "capture/stream.h"
#include "serve/lock_series.h"

/* Beyond this many locks, the half that has been quiet for longest is forgotten. */
#define HOT_LOCKS_LIMIT 4096

/* All the waits for one type of lock. */
struct type_sum {
	struct lock_sum sum;
	uint64_t oldest_ns; /* of those that are open; a wait of unknown age counts from @start_ns */
};

/* Read its fields; do not write them. */
struct hot_locks {
	struct capture_sink sink;
	bool has_period;
	uint32_t blind; /* in the last period */
	struct lock_sum dropped;
	struct type_sum by_type[MAX_LOCK_TYPES];
	uint32_t types_of_unknown_age; /* that have such an open wait */
	uint64_t start_ns; /* of the first period */
	/* private: */
	const struct capture *capture;
	size_t places;
	uint64_t end_ns; /* of the last period */
	struct intern known; /* by labels */
	struct intern by_id; /* the period's locks in @known, by their ids and types */
	struct lock_sum rest[MAX_LOCK_TYPES];
	uint32_t types; /* those that have occurred */
};

/* Name at most @places locks at a time, or with 0 as many as can be kept. */
struct hot_locks *hot_locks_new(const struct capture *capture, size_t places);
/* NULL is harmless. */
void hot_locks_free(struct hot_locks *hot);

/* Between two periods, add the named locks and each type's rest to a LOCK_SERIES_TABLE. */
void hot_locks_list(const struct hot_locks *hot, struct intern *series);

#endif
