/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* Percentiles of a histogram of kontend_bucket()'s buckets. This header is not installed. */
#ifndef KONTEND_SHARED_PERCENTILE_H
#define KONTEND_SHARED_PERCENTILE_H

#include <linux/kontend_record.h>

/* Counts below 2^49 can be summed over all buckets and multiplied by 100 in 64 bits. */
#define KONTEND_EXACT_COUNT_BITS 49

/**
 * struct kontend_histogram - a view of a histogram, however its counts are stored
 * @count_in: returns the count of one bucket of @counts
 * @counts: the caller's
 * @first: the first bucket that may have a count
 * @end: the bucket after the last such, at most KONTEND_NR_BUCKETS
 * @min_ns: the shortest time that was counted
 * @max_ns: the longest
 */
struct kontend_histogram {
	__u64 (*count_in)(const void *counts, unsigned int bucket);
	const void *counts;
	unsigned int first;
	unsigned int end;
	__u64 min_ns;
	__u64 max_ns;
};

/* The time that stands for all those in @bucket: its middle, kept within the extremes. */
static inline __u64 kontend_bucket_middle(unsigned int bucket, __u64 min_ns, __u64 max_ns)
{
	__u64 middle = (kontend_bucket_floor(bucket) + kontend_bucket_floor(bucket + 1)) >> 1;

	/* The last bucket has no upper end. */
	if (middle > max_ns || bucket == KONTEND_NR_BUCKETS - 1)
		return max_ns;
	return middle < min_ns ? min_ns : middle;
}

/*
 * The time that @percent of all those counted do not exceed, within 12.5%. Where that is the
 * longest time of all, the result is exact. Counts may have any value: huge ones are scaled down.
 */
static inline __u64 kontend_percentile(const struct kontend_histogram *histogram,
				       unsigned int percent)
{
	unsigned int bucket, shift = 64 - KONTEND_EXACT_COUNT_BITS;
	__u64 exact = 0, total = 0, all_bits = 0, seen = 0;

	for (bucket = histogram->first; bucket < histogram->end; bucket++) {
		__u64 count = histogram->count_in(histogram->counts, bucket);

		exact += count;
		total += count >> shift;
		all_bits |= count;
	}
	if (!(all_bits >> KONTEND_EXACT_COUNT_BITS)) {
		total = exact;
		shift = 0;
	}
	/* Less than one whole time lies above the percentile, so it is the longest. */
	if (percent >= 100 || total * (100 - percent) < 100)
		return histogram->max_ns;

	for (bucket = histogram->first; bucket < histogram->end; bucket++) {
		seen += histogram->count_in(histogram->counts, bucket) >> shift;
		if (seen && seen * 100 >= total * percent)
			return kontend_bucket_middle(bucket, histogram->min_ns, histogram->max_ns);
	}
	return histogram->max_ns;
}

#endif
