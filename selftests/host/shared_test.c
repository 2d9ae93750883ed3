// SPDX-License-Identifier: GPL-2.0-only
/* The percentiles and the timer text that the module, the library and the command share. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "kselftest_harness.h"
#include "shared/percentile.h"
#include "shared/timer_text.h"

static __u64 counts[KONTEND_NR_BUCKETS];

static __u64 count_in(const void *array, unsigned int bucket)
{
	return ((const __u64 *)array)[bucket];
}

static __u64 percentile(__u64 min_ns, __u64 max_ns, unsigned int percent)
{
	const struct kontend_histogram histogram = { count_in,		 counts, 0,
						     KONTEND_NR_BUCKETS, min_ns, max_ns };

	return kontend_percentile(&histogram, percent);
}

/* 1,000 ns is in the bucket whose middle is 960, and 5,000 in that whose middle is 4,608. */
TEST(the_longest_time_is_exact)
{
	EXPECT_EQ(0, percentile(0, 0, 50));
	counts[kontend_bucket(100)] = 1;
	counts[kontend_bucket(1000)] = 97;
	counts[kontend_bucket(5000)] = 1;
	EXPECT_EQ(960, percentile(100, 5000, 98));
	EXPECT_EQ(5000, percentile(100, 5000, 99));
	counts[kontend_bucket(5000)] = 3;
	EXPECT_EQ(4608, percentile(100, 5000, 99));
	EXPECT_EQ(5000, percentile(100, 5000, 100));
}

TEST(percentiles_stay_within_the_extremes)
{
	counts[kontend_bucket(1000)] = 1000;
	EXPECT_EQ(990, percentile(990, 1000, 50));
	EXPECT_EQ(910, percentile(900, 910, 50));
	counts[KONTEND_NR_BUCKETS - 1] = 1000;
	EXPECT_EQ(1ULL << 60, percentile(900, 1ULL << 60, 90));
}

TEST(counts_of_any_size_do_not_overflow)
{
	for (int shift = 0; shift < 60; shift++) {
		for (int bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
			counts[bucket] = UINT64_MAX >> shift;
		ASSERT_EQ(kontend_bucket_middle(79, 0, UINT64_MAX), percentile(0, UINT64_MAX, 50));
		ASSERT_EQ(kontend_bucket_middle(158, 0, UINT64_MAX), percentile(0, UINT64_MAX, 99));
	}
}

static void expect_as_printf(struct __test_metadata *_metadata, uint64_t count, uint64_t ns)
{
	struct kontend_timer_text lines = kontend_timer_text(count, ns, 0, ns);
	char expected[256];

	snprintf(expected, sizeof(expected),
		 "Events:\t%llu\nTotal:\t%g ms\nMean:\t%g ms\nMin:\t0 ms\nMax:\t%g ms\n",
		 (unsigned long long)count, ns / 1e6, (double)ns / count / 1e6, ns / 1e6);
	ASSERT_STREQ(expected, lines.text);
}

TEST(timer_text_is_as_printf_gives_it)
{
	struct kontend_timer_text unused = kontend_timer_text(0, 0, 0, 0);

	EXPECT_STREQ("Events:\t0\nTotal:\t0 ms\n", unused.text);
	for (int i = 0; i < 20000; i++)
		expect_as_printf(_metadata, 1 + i % 4, ((uint64_t)random() << 20) >> i % 50);
	/* These lie exactly half way between two texts. */
	for (uint64_t scale = 1; scale <= 100000000; scale *= 10)
		for (uint64_t ns = 1000005; ns < 10000000; ns += 3130)
			expect_as_printf(_metadata, 1, ns * scale);
	expect_as_printf(_metadata, 1, 9999995);
	expect_as_printf(_metadata, 1, 1015625);
	expect_as_printf(_metadata, UINT64_MAX, 1);
	expect_as_printf(_metadata, UINT64_MAX, UINT64_MAX / 3);
	expect_as_printf(_metadata, 3, UINT64_MAX);
}

TEST_HARNESS_MAIN
