// SPDX-License-Identifier: GPL-2.0-only
/* The filter stage: names as people type them, ancestors, and what it cannot decide. */
#include "stages/filter_tally.h"
#include "util/alloc.h"

#include "kselftest_harness.h"

static unsigned int nr_rows;

static int count_row(struct capture_sink *sink, const struct capture_row *row)
{
	nr_rows++;
	return 0;
}

static struct capture_sink counter = { .row = count_row };

/* A wait of @task for a lock called @name, in a function called the same. */
static uint32_t add_site(struct capture *capture, const char *name, uint32_t task)
{
	uint32_t text = capture_add_text(capture, name);
	uint32_t frame = capture_add_frame(capture, &(struct capture_frame){ .function = text });
	const struct capture_site site = {
		.lock = capture_add_lock(capture, &(struct capture_lock){ .name = text }),
		.stack = capture_add_stack(capture, &frame, 1),
		.waiter = task,
	};

	return capture_add_site(capture, &site);
}

static bool passes(struct capture_sink *sink, uint32_t site)
{
	nr_rows = 0;
	sink_row(sink, &(struct capture_row){ site, 0, { .count = 1, .wait_ns = 5 } });
	return nr_rows;
}

static bool name_passes(const struct filter *filter, const char *name)
{
	struct capture *capture = capture_new();
	struct capture_sink *sink = filter_sink_new(capture, filter, &counter);
	bool passed = passes(sink, add_site(capture, name, 0));

	filter_sink_free(sink);
	capture_free(capture);
	return passed;
}

TEST(names_as_they_are_typed)
{
	static const struct {
		const char *typed, *name;
		bool as_lock, as_caller;
	} cases[] = {
		{ "MMAP_LOCK", "mm.mmap_lock", true, true },
		{ "MM.*", "mm.mmap_lock", true, true },
		{ "mm->mmap_lock", "mm.mmap_lock", true, true },
		{ "&mm->mmap_lock", "mm.mmap_lock", true, true },
		{ "a->b, &mm->mmap_lock,", "mm.mmap_lock", true, true },
		{ "pipe->lock", "zone.lock", false, false },
		{ "mmap", "mm.mmap_lock", false, false },
		{ "dentry.d_lockref (1,412 locks)", "dentry.d_lockref", true, true },
		{ "(in dput)", "dput", true, true },
		{ "other,(in dput) (2 locks)", "dput", true, true },
		{ "dput()", "dput", true, true },
		{ "dput+0x1a/0x90", "dput", true, true },
		{ "[<0>] dput+0x1a/0x90", "dput", true, true },
		{ " ? dput.part.0+0x1a/0x90 [ext4]", "dput", true, true },
		{ "dput.isra.0", "dput", false, true },
		{ "main.partition", "main", false, false },
		{ "table+0x20", "table", false, true },
		{ "table+0x20", "table+0x20", true, true },
		{ "table+0x20", "table+0x40", false, false },
		{ "table", "table+0x40", true, true },
		{ "vault", "bank::vault+0x8", true, true },
		{ "ault", "bank::vault", false, false },
		{ "v*t", "bank::vault", true, true },
		{ "basket::add", "shop::Basket<int>::add", true, true },
		{ "Basket<int>::add(int, char) const", "shop::Basket<int>::add", true, true },
		{ "Basket<char>::add", "shop::Basket<int>::add", false, false },
		{ "x,Map<int, long>::at", "db::Map<int, long>::at", true, true },
		{ "Item", "List<shop::Item::Id>::add", false, false },
		{ "worker", "(anonymous namespace)::worker", true, true },
		{ "operator<,other", "other", true, true },
		{ "one,two", "one,two", true, true },
		{ ",", "lock", false, false },
		{ "&", "lock", false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct filter by_lock = { .locks = { cases[i].typed }, .nr_locks = 1 };
		const struct filter by_caller = { .callers = { cases[i].typed }, .nr_callers = 1 };

		EXPECT_EQ(name_passes(&by_lock, cases[i].name), cases[i].as_lock)
		TH_LOG("--lock '%s' on %s", cases[i].typed, cases[i].name);
		EXPECT_EQ(name_passes(&by_caller, cases[i].name), cases[i].as_caller)
		TH_LOG("--caller '%s' on %s", cases[i].typed, cases[i].name);
	}
}

static uint32_t add_child(struct capture *capture, const char *ancestors)
{
	const struct capture_task task = { .tid = 900,
					   .pid = 900,
					   .ancestors = capture_add_text(capture, ancestors) };

	return add_site(capture, "lock", capture_add_task(capture, &task));
}

TEST(a_process_takes_in_its_descendants)
{
	const struct filter filter = { .pids = { 41 }, .nr_pids = 1, .tids = { 7 }, .nr_tids = 1 };
	struct capture *capture = capture_new();
	struct capture_sink *sink = filter_sink_new(capture, &filter, &counter);

	EXPECT_TRUE(passes(sink, add_child(capture, "41 1")));
	EXPECT_TRUE(passes(sink, add_child(capture, "800 700 41")));
	EXPECT_FALSE(passes(sink, add_child(capture, "412 141 4 7 1")));
	EXPECT_FALSE(passes(sink, add_child(capture, "")));
	filter_sink_free(sink);
	capture_free(capture);
}

TEST(a_row_without_its_waiter_is_undecided)
{
	const struct filter filter = {
		.pids = { 41 }, .nr_pids = 1, .locks = { "a" }, .nr_locks = 1
	};
	struct capture *capture = capture_new();
	struct capture_sink *sink = filter_sink_new(capture, &filter, &counter);
	struct filter_tally tally;

	filter_tally_init(&tally, &filter);
	filter_sink_tally(sink, &tally);
	EXPECT_FALSE(passes(sink, add_site(capture, "a", 0)));
	EXPECT_FALSE(passes(sink, add_site(capture, "b", 0)));
	EXPECT_EQ(tally.sums.undecided_wait_ns, 5);
	filter_tally_destroy(&tally);
	filter_sink_free(sink);
	capture_free(capture);
}

TEST(verdicts_end_with_their_dictionary)
{
	const struct filter filter = { .locks = { "wanted" }, .nr_locks = 1 };
	struct capture *capture = capture_new();
	struct capture_sink *sink = filter_sink_new(capture, &filter, &counter);

	EXPECT_FALSE(passes(sink, add_site(capture, "other", 0)));
	capture_reset(capture);
	EXPECT_TRUE(passes(sink, add_site(capture, "wanted", 0)));
	filter_sink_free(sink);
	capture_free(capture);
}

TEST_HARNESS_MAIN
