// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/stats.h"

#include <stdlib.h>
#include <string.h>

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

uint64_t bucket_middle(unsigned int bucket, uint64_t min_ns, uint64_t max_ns)
{
	uint64_t middle = (kontend_bucket_floor(bucket) + kontend_bucket_floor(bucket + 1)) / 2;

	/* The last bucket has no upper end. */
	if (middle > max_ns || bucket == KONTEND_NR_BUCKETS - 1)
		return max_ns;
	return middle < min_ns ? min_ns : middle;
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

void stats_add_row(struct stats *stats, const struct capture_row *row)
{
	add_waits(stats, row->count, row->min_ns, row->max_ns);
	stats->failed += row->failed;
	stats->wait_ns += row->wait_ns;
	stats->spin_ns += row->spin_ns;
	for (uint32_t i = 0; i < row->nr_buckets; i++)
		histogram_add(&stats->histogram, row->first_bucket + i, row->buckets[i]);
}

void stats_add_timer(struct stats *stats, const struct capture_timer *timer)
{
	add_waits(stats, timer->count, timer->min_ns, timer->max_ns);
	stats->wait_ns += timer->total_ns;
	for (uint32_t i = 0; i < timer->nr_buckets; i++)
		histogram_add(&stats->histogram, timer->first_bucket + i, timer->buckets[i]);
}

void stats_merge(struct stats *stats, const struct stats *other)
{
	const struct histogram *histogram = &other->histogram;

	add_waits(stats, other->count, other->min_ns, other->max_ns);
	stats->failed += other->failed;
	stats->wait_ns += other->wait_ns;
	stats->spin_ns += other->spin_ns;
	for (uint32_t i = 0; i < histogram->nr; i++)
		histogram_add(&stats->histogram, histogram->first + i, histogram->counts[i]);
}

void stats_clear(struct stats *stats)
{
	free(stats->histogram.counts);
	*stats = (struct stats){ 0 };
}

void stats_to_row(const struct stats *stats, struct capture_row *row,
		  uint32_t buckets[KONTEND_NR_BUCKETS])
{
	row->count = stats->count;
	row->failed = stats->failed;
	row->wait_ns = stats->wait_ns;
	row->spin_ns = stats->spin_ns;
	row->min_ns = stats->min_ns;
	row->max_ns = stats->max_ns;
	row->first_bucket = stats->histogram.first;
	row->nr_buckets = stats->histogram.nr;
	row->buckets = buckets;
	for (uint32_t i = 0; i < row->nr_buckets; i++)
		buckets[i] = stats->histogram.counts[i];
}

uint64_t stats_percentile(const struct stats *stats, double percent)
{
	const struct histogram *histogram = &stats->histogram;
	double total = 0, seen = 0;

	for (uint32_t i = 0; i < histogram->nr; i++)
		total += histogram->counts[i];
	for (uint32_t i = 0; i < histogram->nr; i++) {
		seen += histogram->counts[i];
		if (seen * 100 < total * percent)
			continue;
		/* Where the answer is the longest wait of all, it is known exactly. */
		if ((total - 1) * 100 < total * percent)
			break;
		return bucket_middle(histogram->first + i, stats->min_ns, stats->max_ns);
	}
	return stats->max_ns;
}
