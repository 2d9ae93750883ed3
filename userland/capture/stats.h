/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sums of waits, holds or a timer's measurements. An all-zero structure is empty, and the
 * buckets are those of kontend_bucket().
 *
 * Stats that the functions here fill in own their buckets, and stats_clear() frees them. Stats
 * inside a stream's item only borrow theirs, so a sink merges or copies them.
 */
#ifndef CAPTURE_STATS_H
#define CAPTURE_STATS_H

#include <linux/kontend.h>
#include <stdbool.h>
#include <stdint.h>

struct capture_wait;

/* Only the range of buckets in use is stored: counts[i] is bucket first + i. */
struct histogram {
	uint64_t *counts;
	uint32_t first;
	uint32_t nr;
};

struct stats {
	uint64_t count;
	union {
		uint64_t failed;
		uint64_t lower_bounds; /* among holds: those that began earlier than is known */
	};
	uint64_t wait_ns;
	uint64_t spin_ns; /* the rest of wait_ns was spent blocked */
	uint64_t min_ns;
	uint64_t max_ns;
	struct histogram histogram;
	uint64_t outside_ns; /* the whole lengths of the counted waits, less wait_ns; it may wrap */
};

void histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count);
uint64_t histogram_count(const struct histogram *histogram, unsigned int bucket);
/* A histogram that borrows @wide, and holds the @nr 32-bit @counts from bucket @first on. */
struct histogram histogram_from_u32(uint64_t wide[KONTEND_NR_BUCKETS], const uint32_t *counts,
				    uint32_t first, uint32_t nr);

static inline bool stats_is_empty(const struct stats *stats)
{
	return !stats->count && !stats->wait_ns;
}

void stats_add_wait(struct stats *stats, const struct capture_wait *wait);
void stats_merge(struct stats *stats, const struct stats *other);
/* Frees the histogram, and leaves @stats empty. */
void stats_clear(struct stats *stats);
/* An exact copy of @stats, with buckets of its own. */
struct stats stats_copy(const struct stats *stats);

/* The wait that @percent of all do not exceed: within 12.5%, and from min_ns to max_ns. */
uint64_t stats_percentile(const struct stats *stats, unsigned int percent);

#endif
