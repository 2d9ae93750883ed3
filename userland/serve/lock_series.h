/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the metrics by lock share: their labels, and the choice of the locks that are named. */
#ifndef SERVE_LOCK_SERIES_H
#define SERVE_LOCK_SERIES_H

#include "capture/capture.h"

struct lock_sum {
	uint64_t count;
	uint64_t wait_ns;
	uint64_t open; /* waits that are open now */
};

/* A table from labels, as they are printed, to a struct lock_sum. So no series occurs twice. */
#define LOCK_SERIES_TABLE ((struct intern){ .value_size = sizeof(struct lock_sum) })

/* A lock's claim to a series of its own. */
struct lock_claim {
	const char *labels;
	uint64_t recent_ns; /* its waiting in the last moments */
	uint64_t lasting_ns; /* and over a longer time */
	unsigned int type;
	bool named; /* the result of the last choice */
};

/* The labels of @site's lock. The caller frees them. */
char *lock_series_labels(const struct capture *capture, uint32_t site);

void lock_sum_add(struct lock_sum *sum, const struct lock_sum *other);
/* Add @sum to the series with these @labels or, if they are NULL, to the rest of @type. */
void lock_series_add(struct intern *series, const char *labels, unsigned int type,
		     const struct lock_sum *sum);

/*
 * Name at most @places of the locks. The most recent waiting gets up to half of the places, and
 * the most lasting the others. This reorders @claims.
 */
void lock_series_choose(struct lock_claim **claims, size_t nr_claims, size_t places);

#endif
