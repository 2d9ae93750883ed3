/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sum of the shards that threads keep of one timer, or of the waits for one type of lock. */
#ifndef LAYOUT_SHARD_SUM_H
#define LAYOUT_SHARD_SUM_H

#include <stdbool.h>

#include "layout/ring_file.h"
#include "ring/ordering.h"

/* No program reaches these limits, and sums of many values below them still fit in 64 bits. */
#define SHARD_MAX_COUNT (1ULL << 46)
#define SHARD_MAX_NS (1ULL << 60)

/* All zero is an empty sum. */
struct shard_sum {
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns; /* 0 if there are no measurements */
	uint64_t max_ns;
	uint64_t buckets[KONTEND_NR_BUCKETS];
};

/*
 * Add @shard, which its thread may be writing, to @sum. Returns false if the figures are
 * impossible, which tells a reader of another process's memory that it is damaged.
 */
static inline bool shard_sum_add(struct shard_sum *sum, const struct app_shard *shard)
{
	uint64_t count = 0, count_bits = 0, total_ns, min_ns, max_ns;

	for (unsigned int i = 0; i < KONTEND_NR_BUCKETS; i++) {
		/* Pairs with add_own(): the writer changes the buckets after the other fields. */
		uint64_t in_bucket = load_acquire(shard->buckets[i]);

		sum->buckets[i] += in_bucket;
		count += in_bucket;
		count_bits |= in_bucket;
	}
	if (!count_bits)
		return true;
	total_ns = load_relaxed(shard->total_ns);
	min_ns = load_relaxed(shard->min_ns);
	max_ns = load_relaxed(shard->max_ns);
	if (!sum->count || min_ns < sum->min_ns)
		sum->min_ns = min_ns;
	if (max_ns > sum->max_ns)
		sum->max_ns = max_ns;
	sum->count += count;
	sum->total_ns += total_ns;
	return (count_bits | sum->count) < SHARD_MAX_COUNT && min_ns <= max_ns &&
	       (total_ns | sum->total_ns | max_ns) < SHARD_MAX_NS;
}

#endif
