/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums of waits. All-zero structures are empty; the buckets are kontend_bucket()'s. */
#ifndef CAPTURE_STATS_H
#define CAPTURE_STATS_H

#include "capture/stream.h"

/* Only the range of buckets in use is stored: counts[i] is bucket first + i. */
struct histogram {
	uint64_t *counts;
	uint32_t first;
	uint32_t nr;
};

struct stats {
	uint64_t count;
	uint64_t failed;
	uint64_t wait_ns;
	uint64_t spin_ns; /* the rest of wait_ns was spent blocked */
	uint64_t min_ns;
	uint64_t max_ns;
	struct histogram histogram;
};

void histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count);
uint64_t histogram_count(const struct histogram *histogram, unsigned int bucket);
/* The wait that stands for all of @bucket's, given the shortest and longest of any bucket. */
uint64_t bucket_middle(unsigned int bucket, uint64_t min_ns, uint64_t max_ns);

void stats_add_wait(struct stats *stats, const struct capture_wait *wait);
void stats_add_row(struct stats *stats, const struct capture_row *row);
void stats_add_timer(struct stats *stats, const struct capture_timer *timer);
void stats_merge(struct stats *stats, const struct stats *other);
/* Frees the histogram, and leaves @stats empty. */
void stats_clear(struct stats *stats);
/* Fill in all of @row but its site and CPU. It borrows @buckets. */
void stats_to_row(const struct stats *stats, struct capture_row *row,
		  uint32_t buckets[KONTEND_NR_BUCKETS]);

/* The wait that @percent of all do not exceed: within 12.5%, and from min_ns to max_ns. */
uint64_t stats_percentile(const struct stats *stats, double percent);

#endif
