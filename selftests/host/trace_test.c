// SPDX-License-Identifier: GPL-2.0-only
/* The vocabulary of <kontend/trace.h>, one call at a time. Each test is a process of its own. */
#include <errno.h>

#include "host/trace_memory.h"
#include "kselftest_harness.h"

#define MAX_KEPT 16

KONTEND_TIMER_QUIET(first, "the first");
KONTEND_TIMER_QUIET(second, "the second");
KONTEND_TIMER_QUIET(whole, "both");

static uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static struct kept {
	size_t count;
	union {
		struct kontend_annotation annotation;
		struct kontend_message_record message;
		struct kontend_entry_record entry;
		struct kontend_interval_record interval;
		struct kontend_counter_record counter;
		char bytes[2 * KONTEND_MAX_MESSAGE_BYTES];
	} records[MAX_KEPT];
} kept;

static void keep_record(const struct kontend_record *record, void *data)
{
	memcpy(&kept.records[kept.count++ % MAX_KEPT], record, record->size);
}

static size_t keep_records(void)
{
	kept.count = 0;
	read_rings(own_memory(), keep_record, NULL);
	return kept.count;
}

#define TYPE(i) kept.records[i].annotation.header.type
#define NAME(i) (kontend_name_text(kept.records[i].annotation.name) ?: "")
#define TEXT(i) (kept.records[i].bytes + kept.records[i].message.text_offset)

/* Over many renewals of the clock, with and without pauses. */
TEST(clock_keeps_to_the_systems)
{
	const uint64_t slack_ns = 2000;
	uint64_t last_ns = 0, end_ns = monotonic_ns() + 60000000;

	for (unsigned int i = 1; last_ns < end_ns; i++) {
		uint64_t before_ns = monotonic_ns(), now_ns = kontend_time_ns();

		ASSERT_LE(now_ns, monotonic_ns() + slack_ns);
		ASSERT_GE(now_ns + slack_ns, before_ns);
		ASSERT_GE(now_ns, last_ns);
		last_ns = now_ns;
		if (i % 50000 == 0)
			usleep(3000);
	}
}

TEST(timer_figures)
{
	struct kontend_timer_summary summary = summary_of(KONTEND_TIMER_ID(first));

	EXPECT_EQ(0, summary.count + summary.total_ns + summary.min_ns + summary.p99_ns);
	for (uint64_t i = 1000; i; i--)
		KONTEND_TIMER_ADD(first, i * 1000);
	summary = summary_of(KONTEND_TIMER_ID(first));
	EXPECT_EQ(1000, summary.count);
	EXPECT_EQ(500500000, summary.total_ns);
	EXPECT_EQ(1000, summary.min_ns);
	EXPECT_EQ(1000000, summary.max_ns);
	EXPECT_LE(llabs((long long)summary.p50_ns - 500000), 500000 / 8);
	EXPECT_LE(llabs((long long)summary.p90_ns - 900000), 900000 / 8);
	EXPECT_LE(llabs((long long)summary.p99_ns - 990000), 990000 / 8);

	KONTEND_TIMER_ADD(second, 7);
	KONTEND_TIMER_MERGE(second, first);
	summary = summary_of(KONTEND_TIMER_ID(second));
	EXPECT_EQ(1001, summary.count);
	EXPECT_EQ(500500007, summary.total_ns);
	EXPECT_EQ(7, summary.min_ns);
	EXPECT_EQ(1000000, summary.max_ns);
	EXPECT_EQ(1000, summary_of(KONTEND_TIMER_ID(first)).count);

	EXPECT_EQ(-ENOENT, kontend_timer_read(99, &summary));
	summary.size = 8;
	EXPECT_EQ(-EINVAL, kontend_timer_read(KONTEND_TIMER_ID(first), &summary));
}

TEST(end_and_begin_share_one_reading)
{
	uint64_t before_ns = monotonic_ns(), first_ns, second_ns, end_ns;

	KONTEND_TIMER_BEGIN(first);
	usleep(2000);
	KONTEND_TIMER_END_AND_BEGIN(first, second);
	usleep(1000);
	end_ns = kontend_timer_end(KONTEND_TIMER_ID(second), kontend__begin_second);
	first_ns = summary_of(KONTEND_TIMER_ID(first)).total_ns;
	second_ns = summary_of(KONTEND_TIMER_ID(second)).total_ns;
	EXPECT_GE(first_ns, 2000000);
	EXPECT_GE(second_ns, 1000000);
	EXPECT_EQ(end_ns - kontend__begin_first, first_ns + second_ns);
	EXPECT_LE(first_ns + second_ns, monotonic_ns() - before_ns);
}

TEST(accumulators_store_one_measurement)
{
	KONTEND_ACCUMULATOR(first);
	KONTEND_ACCUMULATOR(second);

	KONTEND_TIMER_BEGIN(whole);
	for (int i = 0; i < 3; i++) {
		KONTEND_ACCUMULATOR_BEGIN(first);
		usleep(1000);
		KONTEND_ACCUMULATOR_END_AND_BEGIN(first, second);
		usleep(500);
		KONTEND_ACCUMULATOR_END(second);
		usleep(1000);
	}
	KONTEND_TIMER_END(whole);
	EXPECT_EQ(0, summary_of(KONTEND_TIMER_ID(first)).count);
	KONTEND_ACCUMULATOR_STORE(first);
	KONTEND_ACCUMULATOR_STORE(second);
	EXPECT_EQ(1, summary_of(KONTEND_TIMER_ID(first)).count);
	EXPECT_GE(summary_of(KONTEND_TIMER_ID(first)).total_ns, 3000000);
	EXPECT_GE(summary_of(KONTEND_TIMER_ID(second)).total_ns, 1500000);
	KONTEND_TIMER_MERGE(first, second);
	EXPECT_LE(summary_of(KONTEND_TIMER_ID(first)).total_ns + 3000000,
		  summary_of(KONTEND_TIMER_ID(whole)).total_ns);
}

TEST(timer_text)
{
	uint32_t odd = kontend_timer("a\nb", "\033[2J \xc2\x9b é", KONTEND_TIMER_NO_SUMMARY);
	FILE *full = fopen("/dev/full", "w");
	char *text;
	size_t bytes;
	FILE *file = open_memstream(&text, &bytes);

	KONTEND_TIMER_ADD(first, 1500000);
	KONTEND_TIMER_ADD(first, 500);
	EXPECT_EQ(0, kontend_timer_print(KONTEND_TIMER_ID(first), file));
	EXPECT_EQ(0, kontend_timer_print(odd, file));
	EXPECT_STREQ("first: the first\nEvents:\t2\nTotal:\t1.5005 ms\nMean:\t0.75025 ms\n"
		     "Min:\t0.0005 ms\nMax:\t1.5 ms\n"
		     "a\\x0ab: \\x1b[2J \\xc2\\x9b é\nEvents:\t0\nTotal:\t0 ms\n",
		     text);
	EXPECT_EQ(-ENOSPC, kontend_print_timers(full));
}

TEST(timers_to_their_limit)
{
	uint32_t timer, last = 0;
	char name[16];

	EXPECT_EQ(KONTEND_TIMER_ID(first), kontend_timer("first", "again", 0));
	do {
		snprintf(name, sizeof(name), "t%u", last);
		timer = kontend_timer(name, NULL, KONTEND_TIMER_NO_SUMMARY);
		last = timer ?: last;
		kontend_timer_end(timer, kontend_time_ns());
	} while (timer);
	EXPECT_EQ(4095, last);
	EXPECT_EQ(1, summary_of(last).count);
	kontend_timer_end(UINT32_MAX, 0);
	EXPECT_EQ(2, own_memory()->drops.measurements);
	EXPECT_EQ(4095, count_blocks(own_memory(), APP_BLOCK_TIMER));
}

TEST(names_to_their_limit)
{
	const struct app_header *memory = own_memory();
	uint32_t id = 0, last, published = 0;
	char text[400];

	memset(text, 'x', sizeof(text));
	EXPECT_EQ(255, strlen(kontend_name_text(kontend_name_n(text, sizeof(text)))));
	EXPECT_EQ(kontend_name("first"), kontend_name_n("firstly", 5));
	EXPECT_EQ(0, kontend_find_name("firs") + kontend_name("") + kontend_name(NULL));
	EXPECT_EQ(NULL, kontend_name_text(0));
	EXPECT_EQ(NULL, kontend_name_text(UINT32_MAX));
	do {
		last = id;
		snprintf(text, sizeof(text), "name after %u", last);
		id = kontend_name(text);
		ASSERT_EQ(id, kontend_find_name(text));
	} while (id);
	EXPECT_EQ(131072, last);
	EXPECT_EQ(1, memory->drops.names);
	EXPECT_EQ(70001, kontend_name("name after 70000"));

	for (struct app_names *block = NULL;
	     (block = next_block(memory, block, APP_BLOCK_NAMES));) {
		for (size_t at = 0; at < block->used_bytes;) {
			struct kontend_name_record *name = (void *)&block->records[at / 8];

			ASSERT_EQ(++published, name->id);
			ASSERT_EQ(name->id, kontend_name_n((char *)name + name->text_offset,
							   name->text_bytes));
			at += name->header.size;
		}
	}
	EXPECT_EQ(131072, published);
}

static int leave_scope(const char *name, int way)
{
	for (;;) {
		KONTEND_SCOPE(name);

		if (way == 0)
			return 0;
		if (way == 1)
			break;
		goto out;
	}
out:
	return way;
}

TEST(scopes_close_on_any_exit)
{
	static const char *const ways[] = { "return", "break", "goto" };

	{
		KONTEND_SCOPE("outer");

		for (int way = 0; way < 3; way++)
			leave_scope(ways[way], way);
		usleep(1000);
	}
	ASSERT_EQ(4, keep_records());
	for (int way = 0; way < 3; way++)
		EXPECT_STREQ(ways[way], NAME(way));
	EXPECT_STREQ("outer", NAME(3));
	EXPECT_GE(kept.records[3].interval.length_ns, 1000000);
	EXPECT_LE(kept.records[3].interval.end_ns - kept.records[3].interval.length_ns,
		  kept.records[0].interval.end_ns - kept.records[0].interval.length_ns);
}

static void write_each_level(void)
{
	KONTEND_SCOPE_LEVEL("debug", KONTEND_LEVEL_DEBUG);
	KONTEND_INTERVAL("info", 10, 30);
	KONTEND_INTERVAL_LEVEL("important", 50, 40, KONTEND_LEVEL_IMPORTANT);
}

TEST(threshold_changes_while_running)
{
	EXPECT_EQ(KONTEND_LEVEL_INFO, kontend_get_level());
	write_each_level();
	ASSERT_EQ(2, keep_records());
	EXPECT_STREQ("info", NAME(0));
	EXPECT_EQ(20, kept.records[0].interval.length_ns);
	EXPECT_EQ(30, kept.records[0].interval.end_ns);
	EXPECT_EQ(0, kept.records[1].interval.length_ns);
	EXPECT_EQ(KONTEND_LEVEL_IMPORTANT, kept.records[1].interval.level);

	kontend_set_level(KONTEND_LEVEL_IMPORTANT);
	write_each_level();
	EXPECT_EQ(3, keep_records());
	kontend_set_level(KONTEND_LEVEL_OFF);
	write_each_level();
	kontend_log("unseen");
	kontend_log_entry(0, 1, 2);
	KONTEND_COUNTER_ADD("kept", 5);
	EXPECT_EQ(3, keep_records());
	EXPECT_EQ(5, kontend_profiler_counter(NULL, kontend_name("kept")));

	own_memory()->requests.level = KONTEND_LEVEL_DEBUG;
	write_each_level();
	ASSERT_EQ(6, keep_records());
	EXPECT_STREQ("debug", NAME(5));
}

static void log_by_list(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	kontend_vlog(format, arguments);
	va_end(arguments);
}

TEST(messages)
{
	static const struct {
		uint16_t bytes;
		uint32_t flags;
	} expected[] = { { 8 },	      { 3 }, { 255 },	  { 256 }, { 4096 },
			 { 4096, 1 }, { 5 }, { 4096, 1 }, { 0 } };
	static char large[5000];
	char changing[] = "then";

	errno = ENOTTY;
	kontend_log("%s %03d", changing, 7);
	changing[0] = 'w';
	log_by_list("%c%s", 'a', "bc");
	for (int i = 2; i < 6; i++)
		kontend_log("%*d", expected[i].bytes + expected[i].flags, 12);
	kontend_log_message(kontend_name("packet"), "a\0\n\377b", 5);
	kontend_log_message(0, large, sizeof(large));
	kontend_log_message(0, NULL, 0);
	EXPECT_EQ(ENOTTY, errno);

	ASSERT_EQ(ARRAY_SIZE(expected), keep_records());
	for (size_t i = 0; i < kept.count; i++) {
		EXPECT_EQ(KONTEND_RECORD_MESSAGE, TYPE(i));
		EXPECT_EQ(expected[i].bytes, kept.records[i].message.text_bytes);
		EXPECT_EQ(expected[i].flags, kept.records[i].message.flags);
	}
	EXPECT_EQ(0, memcmp("then 007", TEXT(0), 8));
	EXPECT_EQ(0, memcmp("abc", TEXT(1), 3));
	EXPECT_EQ(0, memcmp(" 12", TEXT(4) + 4093, 3));
	EXPECT_EQ(0, memcmp("  1", TEXT(5) + 4093, 3));
	EXPECT_EQ(0, memcmp("a\0\n\377b", TEXT(6), 5));
	EXPECT_STREQ("packet", NAME(6));
}

static void inner(void)
{
	KONTEND_FUNCTION();
	kontend_log_entry(KONTEND_NAME("pair"), UINT64_MAX, 1ULL << 63);
	KONTEND_COUNTER_SET("depth", 2);
	KONTEND_COUNTER_ADD("depth", -5);
}

static void outer(void)
{
	KONTEND_FUNCTION_ENTER();
	inner();
	KONTEND_FUNCTION_EXIT();
}

TEST(entries_functions_and_counters)
{
	static const struct {
		int type;
		const char *name;
	} expected[] = {
		{ KONTEND_RECORD_CALL, "outer" },    { KONTEND_RECORD_CALL, "inner" },
		{ KONTEND_RECORD_ENTRY, "pair" },    { KONTEND_RECORD_COUNTER, "depth" },
		{ KONTEND_RECORD_COUNTER, "depth" }, { KONTEND_RECORD_RETURN, "inner" },
		{ KONTEND_RECORD_RETURN, "outer" },
	};

	outer();
	ASSERT_EQ(ARRAY_SIZE(expected), keep_records());
	for (size_t i = 0; i < kept.count; i++) {
		EXPECT_EQ(expected[i].type, TYPE(i));
		EXPECT_STREQ(expected[i].name, NAME(i));
		EXPECT_EQ(i, kept.records[i].annotation.header.seq);
		EXPECT_EQ(gettid(), kept.records[i].annotation.header.tid);
		EXPECT_EQ(getpid(), kept.records[i].annotation.pid);
	}
	EXPECT_EQ(UINT64_MAX, kept.records[2].entry.key);
	EXPECT_EQ(1ULL << 63, kept.records[2].entry.data);
	EXPECT_EQ(-3, kept.records[4].counter.value);
}

static int print_interval(const struct kontend_interval *interval, void *file)
{
	return fprintf(file, "%s %lld..%lld %u; ", interval->name, (long long)interval->start_ns,
		       (long long)interval->end_ns, interval->level) < 0;
}

static int print_counter(const char *name, int64_t value, void *file)
{
	return fprintf(file, "%s=%lld; ", name, (long long)value) < 0;
}

static const char *contents(struct kontend_profiler *profiler)
{
	static char text[256];
	FILE *file = fmemopen(memset(text, 0, sizeof(text)), sizeof(text), "w");

	kontend_profiler_read_intervals(profiler, print_interval, file);
	kontend_profiler_read_counters(profiler, print_counter, file);
	fclose(file);
	return text;
}

static int stop_at_once(const struct kontend_interval *interval, void *data)
{
	return 42;
}

FIXTURE(profiler)
{
	struct kontend_profiler *it;
};
FIXTURE_VARIANT(profiler)
{
	bool created;
	uint64_t holds_less_than;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(profiler, default_one) { false, 20000 };
FIXTURE_VARIANT_ADD(profiler, created_one) { true, 4194305 };
/* clang-format on */

FIXTURE_SETUP(profiler)
{
	if (variant->created)
		ASSERT_EQ(0, kontend_profiler_new(&self->it));
}

FIXTURE_TEARDOWN(profiler)
{
	kontend_profiler_free(self->it);
}

TEST_F(profiler, reads_back_copies_and_resets)
{
	uint32_t a = kontend_name("a"), b = kontend_name("b");
	struct kontend_profiler *copy, *other;
	uint64_t now_ns;

	ASSERT_EQ(0, kontend_profiler_new(&other));
	kontend_profiler_interval(self->it, a, 1, 2, KONTEND_LEVEL_INFO);
	kontend_profiler_reset(self->it, 1000);
	kontend_profiler_interval(self->it, a, 900, 1500, KONTEND_LEVEL_INFO);
	kontend_profiler_interval(self->it, b, 1100, 1200, KONTEND_LEVEL_IMPORTANT);
	kontend_profiler_interval(self->it, b, 1100, 1200, KONTEND_LEVEL_DEBUG);
	kontend_profiler_add(self->it, b, -4);
	kontend_profiler_set(self->it, a, INT64_MAX);
	kontend_profiler_add(self->it, b, 1);
	ASSERT_EQ(0, kontend_profiler_copy(self->it, &copy));
	EXPECT_EQ(42, kontend_profiler_read_intervals(self->it, stop_at_once, NULL));
	EXPECT_STREQ("b 100..200 2; a -100..500 1; a=9223372036854775807; b=-3; ",
		     contents(self->it));
	EXPECT_STREQ("", contents(other));

	now_ns = kontend_time_ns();
	kontend_profiler_reset(self->it, 0);
	kontend_profiler_add(copy, b, 10);
	EXPECT_GE(kontend_profiler_base_ns(self->it), now_ns);
	EXPECT_STREQ("a=0; b=0; ", contents(self->it));
	EXPECT_STREQ("b 100..200 2; a -100..500 1; a=9223372036854775807; b=7; ", contents(copy));
	EXPECT_EQ(1000, kontend_profiler_base_ns(copy));
	EXPECT_EQ(0, kontend_profiler_dropped(self->it));
	EXPECT_EQ(-ENOSPC, kontend_profiler_save(copy, "/dev/full", NULL, NULL, NULL, 0));
	EXPECT_EQ(-ENOTDIR, kontend_profiler_save(copy, "/dev/null/x", NULL, NULL, NULL, 0));
}

static int count_interval(const struct kontend_interval *interval, void *count)
{
	++*(uint64_t *)count;
	return 0;
}

TEST_F(profiler, counts_what_it_cannot_hold)
{
	uint64_t found = 0, dropped;

	for (uint64_t i = 1; i <= variant->holds_less_than; i++)
		kontend_profiler_interval(self->it, 1, i, i + 1, KONTEND_LEVEL_INFO);
	dropped = kontend_profiler_dropped(self->it);
	if (variant->created) {
		EXPECT_EQ(1, dropped);
	} else {
		kontend_profiler_read_intervals(self->it, count_interval, &found);
		EXPECT_GT(dropped, 0);
		EXPECT_GT(found, 15000);
		EXPECT_EQ(variant->holds_less_than, found + dropped);
	}
	kontend_profiler_reset(self->it, 0);
	EXPECT_EQ(0, kontend_profiler_dropped(self->it));
}

TEST_HARNESS_MAIN
