// SPDX-License-Identifier: GPL-2.0-only
/* The timers of an instrumented module, by ioctl and in the kernel log. */
#include <sys/klog.h>

#include "guest/annotated.h"

#define SYSLOG_READ_ALL 3
#define SYSLOG_CLEAR 5

struct search {
	struct kontend *device;
	const char *name; /* NULL only counts */
	unsigned int matches;
	struct kontend_timer_record last;
	uint64_t in_buckets;
};

static int match_timer(const struct kontend_record *record, void *data)
{
	const struct kontend_timer_record *timer = (const void *)record;
	const uint64_t *buckets = (const void *)((const char *)timer + timer->buckets_offset);
	struct search *search = data;

	if (search->name && strcmp(name_of(search->device, timer->name), search->name) != 0)
		return 0;
	search->matches++;
	search->last = *timer;
	search->in_buckets = 0;
	for (int i = 0; i < timer->nr_buckets; i++)
		search->in_buckets += buckets[i];
	return 0;
}

static struct search find_timer(const char *name)
{
	struct search search = { open_device(), name };
	struct kontend *device = open_device();

	MUST(kontend_read_timers(device, match_timer, &search));
	kontend_close(device);
	kontend_close(search.device);
	return search;
}

/* Does the kernel log hold these lines, one after another, whatever their prefixes? */
static bool logged(const char *lines)
{
	static char log[1 << 18];
	int length = klogctl(SYSLOG_READ_ALL, log, sizeof(log) - 1);
	char *out = log;

	log[length > 0 ? length : 0] = '\0';
	for (char *rest = log, *line; (line = strsep(&rest, "\n")) && strstr(line, "] ");) {
		line = strstr(line, "] ") + 2;
		length = strlen(line);
		memmove(out, line, length);
		out += length;
		*out++ = '\n';
	}
	*out = '\0';
	return strstr(log, lines);
}

/* clang-format off */
FIXTURE(timers) {};
/* clang-format on */

FIXTURE_SETUP(timers)
{
	MUST(reload_module("totals=0"));
	load_annotated();
	klogctl(SYSLOG_CLEAR, NULL, 0);
}

FIXTURE_TEARDOWN(timers)
{
	unload_annotated();
}

TEST_F(timers, count_exactly_from_many_threads)
{
	struct search pair;

	play_together("pairs", 50000, 8);
	pair = find_timer("pair");
	EXPECT_EQ(pair.last.count, 400000);
	EXPECT_EQ(pair.in_buckets, 400000);
	EXPECT_LE(pair.last.min_ns * 400000, pair.last.total_ns);
	EXPECT_GE(pair.last.max_ns * 400000, pair.last.total_ns);
}

TEST_F(timers, have_every_operation)
{
	struct kontend *device = open_device();
	uint64_t start_ns = kontend_now_ns(device), all_ns, sum_ns = 0;
	struct kontend_timer_record merged;
	const struct {
		const char *name;
		uint64_t least_ms;
	} slept[] = {
		{ "moving", 30 },  { "first", 10 },   { "second", 20 },
		{ "reading", 30 }, { "writing", 60 },
	};

	ASSERT_EQ(play("sleeping_pair", 30), 0);
	ASSERT_EQ(play("operations", 0), 0);
	all_ns = kontend_now_ns(device) - start_ns;
	for (size_t i = 0; i < ARRAY_SIZE(slept); i++) {
		struct kontend_timer_record timer = find_timer(slept[i].name).last;

		EXPECT_EQ(timer.count, 1);
		EXPECT_GE(timer.total_ns, slept[i].least_ms * MS * 99 / 100);
		sum_ns += timer.total_ns;
	}
	EXPECT_LE(sum_ns, all_ns * 101 / 100);

	merged = find_timer("merged").last;
	EXPECT_EQ(merged.count, 1001);
	EXPECT_EQ(merged.total_ns, 500500005);
	EXPECT_EQ(merged.min_ns, 5);
	EXPECT_EQ(merged.max_ns, 1000000);
	EXPECT_EQ(merged.first_bucket, kontend_bucket(5));
	EXPECT_STREQ(name_of(device, merged.description), "the ramp and 5 ns");
	EXPECT_STREQ(name_of(device, merged.owner), "kontend_annotated");
	EXPECT_EQ(find_timer("ramp").last.count, 1000);
	EXPECT_GE(find_timer("run time").last.total_ns, MS);
	EXPECT_EQ(find_timer("shared").matches, 1);
	EXPECT_EQ(find_timer("shared").last.total_ns, 11);
	kontend_close(device);
}

TEST_F(timers, print_as_printf_would)
{
	static const uint64_t values[] = {
		1,	 99,	  100,	     301,	   1000,	 123456,	 999999,
		3000000, 9999996, 123456789, 999999400000, 999999700000, 86400000000001, UINT64_MAX,
	};
	char expected[256];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		double ms = values[i] / 1e6;

		ASSERT_EQ(play("summary", values[i]), 0);
		snprintf(
			expected, sizeof(expected),
			"t%lu: a third\nEvents:\t3\nTotal:\t%g ms\nMean:\t%g ms\nMin:\t0 ms\nMax:\t%g ms\n",
			values[i], ms, ms / 3, ms);
		EXPECT_TRUE(logged(expected)) TH_LOG("%s", expected);
	}

	/* Unloading waits for what was put off, and prints no quiet timer itself. */
	ASSERT_EQ(play("summary", 0), 0);
	unload_annotated();
	EXPECT_TRUE(logged("pair: an empty pair\nEvents:\t0\nTotal:\t0 ms\n"));
}

TEST_F(timers, outlive_their_module)
{
	struct search before = find_timer("pair"), after;

	ASSERT_EQ(play("pairs", 10), 0);
	unload_annotated();
	EXPECT_TRUE(logged("shared: declared in two files\nEvents:\t2\nTotal:\t0.000101 ms\n"));
	EXPECT_TRUE(logged("unused: never runs\nEvents:\t0\nTotal:\t0 ms\n"));
	EXPECT_FALSE(logged("Total:\t0 ms\nMean:"));
	EXPECT_FALSE(logged("an empty pair"));
	after = find_timer("pair");
	EXPECT_EQ(before.last.flags, 0);
	EXPECT_EQ(after.last.flags, KONTEND_TIMER_UNLOADED);
	EXPECT_EQ(after.last.id, before.last.id);
	EXPECT_EQ(after.in_buckets, 10);

	load_annotated();
	after = find_timer("pair");
	EXPECT_EQ(after.matches, 2);
	EXPECT_NE(after.last.id, before.last.id);
	EXPECT_EQ(after.last.count, 0);
}

static void *write_parameter(void *unused)
{
	write_file("/sys/module/kontend_annotated/parameters/linger", "1");
	return NULL;
}

TEST_F(timers, work_in_a_handler_that_outlasts_the_exit_function)
{
	pthread_t writer;

	MUST(-pthread_create(&writer, NULL, write_parameter, NULL));
	while (!find_timer("lingering").last.count)
		usleep(10000);
	unload_annotated();
	pthread_join(writer, NULL);
	EXPECT_EQ(find_timer("lingering").last.count, 2);
}

TEST_F(timers, are_bounded)
{
	EXPECT_EQ(play("many_timers", 5000), -ENOSPC);
	EXPECT_EQ(find_timer(NULL).matches, 4096);
	/* Those of an unloaded module make way. */
	unload_annotated();
	load_annotated();
	EXPECT_EQ(find_timer(NULL).matches, 4096);
	EXPECT_EQ(find_timer(NULL).last.flags, 0);
}

TEST_HARNESS_MAIN
