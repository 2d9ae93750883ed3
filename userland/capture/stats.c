// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/stats.h"

#include <stdlib.h>
#include <string.h>

#include "capture/stream.h"
#include "shared/percentile.h"
#include "util/alloc.h"

static void widen(struct histogram *histogram, unsigned int bucket)
{
	unsigned int first = bucket, end = bucket + 1;
	uint64_t *counts;

	if (histogram->nr && bucket < histogram->first)
		end = histogram->first + histogram->nr;
	else if (histogram->nr)
		first = histogram->first;
	counts = xcalloc(end - first, sizeof(*counts));
	if (histogram->nr)
		memcpy(counts + histogram->first - first, histogram->counts,
		       histogram->nr * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){ .counts = counts, .first = first, .nr = end - first };
}

void histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count)
{
	if (!count)
		return;
	if (bucket - histogram->first >= histogram->nr)
		widen(histogram, bucket);
	histogram->counts[bucket - histogram->first] += count;
}

uint64_t histogram_count(const struct histogram *histogram, unsigned int bucket)
{
	unsigned int index = bucket - histogram->first;

	return index < histogram->nr ? histogram->counts[index] : 0;
}

struct histogram histogram_from_u32(uint64_t wide[KONTEND_NR_BUCKETS], const uint32_t *counts,
				    uint32_t first, uint32_t nr)
{
	for (uint32_t i = 0; i < nr; i++)
		wide[i] = counts[i];
	return (struct histogram){ .counts = wide, .first = first, .nr = nr };
}

static void add_waits(struct stats *stats, uint64_t count, uint64_t min_ns, uint64_t max_ns)
{
	if (!count)
		return;
	if (!(stats->histogram.nr | stats->max_ns) || min_ns < stats->min_ns)
		stats->min_ns = min_ns;
	if (max_ns > stats->max_ns)
		stats->max_ns = max_ns;
	stats->count += count;
}

void stats_add_wait(struct stats *stats, const struct capture_wait *wait)
{
	add_waits(stats, 1, wait->wait_ns, wait->wait_ns);
	stats->failed += wait->result != 0;
	stats->wait_ns += wait->wait_ns;
	stats->spin_ns += wait->spin_ns;
	histogram_add(&stats->histogram, kontend_bucket(wait->wait_ns), 1);
}

/* Adding the outermost buckets first makes room for all between them. */
static void histogram_merge(struct histogram *sum, const struct histogram *other)
{
	uint32_t first = 0, last = other->nr;

	while (last && !other->counts[last - 1])
		last--;
	if (!last--)
		return;
	while (!other->counts[first])
		first++;
	histogram_add(sum, other->first + last, other->counts[last]);
	if (first < last)
		histogram_add(sum, other->first + first, other->counts[first]);
	for (uint32_t i = first + 1, at = other->first + i - sum->first; i < last; i++)
		sum->counts[at++] += other->counts[i];
}

void stats_merge(struct stats *stats, const struct stats *other)
{
	add_waits(stats, other->count, other->min_ns, other->max_ns);
	stats->failed += other->failed;
	stats->wait_ns += other->wait_ns;
	stats->spin_ns += other->spin_ns;
	stats->outside_ns += other->outside_ns;
	histogram_merge(&stats->histogram, &other->histogram);
}

void stats_clear(struct stats *stats)
{
	free(stats->histogram.counts);
	*stats = (struct stats){ 0 };
}

struct stats stats_copy(const struct stats *stats)
{
	struct stats copy = *stats;

	copy.histogram.counts = xcalloc(stats->histogram.nr, sizeof(uint64_t));
	for (uint32_t i = 0; i < stats->histogram.nr; i++)
		copy.histogram.counts[i] = stats->histogram.counts[i];
	return copy;
}

static __u64 count_in(const void *histogram, unsigned int bucket)
{
	return histogram_count(histogram, bucket);
}

uint64_t stats_percentile(const struct stats *stats, unsigned int percent)
{
	const struct kontend_histogram view = {
		.count_in = count_in,
		.counts = &stats->histogram,
		.first = stats->histogram.first,
		.end = stats->histogram.first + stats->histogram.nr,
		.min_ns = stats->min_ns,
		.max_ns = stats->max_ns,
	};

	return kontend_percentile(&view, percent);
}
