/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the intervals that a batch of waits lie in, for their waiters and their holders. */
#ifndef ANALYSIS_INTERVAL_MATCH_H
#define ANALYSIS_INTERVAL_MATCH_H

#include <stdbool.h>
#include <stddef.h>

#include "capture/stats.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct span {
	uint64_t thread;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t arrival;
};

struct interval {
	struct span span;
	uint32_t name;
};

enum role {
	WAITER,
	HOLDER,
	NR_ROLES
};

/* The interval of one of a wait's two threads. */
struct side {
	uint64_t thread;
	uint32_t interval;
	bool attributed;
	bool is_final;
	uint64_t interval_start_ns;
	uint64_t interval_end_ns;
};

/*
 * A wait, or a run of them. Its span is from the first one's middle to the last one's, and has the
 * thread of the side at hand.
 */
struct held {
	struct span span;
	struct side sides[NR_ROLES];
	uint32_t site;
	uint32_t cpu;
	bool failed;
	bool unfinished;
	uint64_t end_ns;
	uint64_t wait_ns;
	uint64_t spin_ns;
	struct stats *run; /* NULL for one wait */
};

struct interval_batch {
	struct held *held;
	size_t nr_held;
	struct interval *intervals;
	size_t nr_intervals;
	uint64_t start; /* the intervals that arrived up to this were known to the last batch */
};

/* For qsort(): outer spans come before inner ones. Of two with equal times, the inner arrived first. */
int span_order(const void *left, const void *right);
/* Set the sides of the held waits. This reorders both arrays. */
void interval_match(const struct interval_batch *batch);

#endif
