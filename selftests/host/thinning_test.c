// SPDX-License-Identifier: GPL-2.0-only
/* What stat keeps of floods of threads and locks, while the session's dictionary is being reset. */
#include "analysis/explanation.h"
#include "analysis/ranking.h"
#include "kselftest_harness.h"
#include "source/session.h"
#include "stages/thinning.h"

#define PERIODS 12
#define ROWS 10000
#define FLOOD_NS (1ULL * PERIODS * ROWS)
#define MOST_SITES (THINNING_WHOLE_SITES + 8000)
#define POOL 1000

static struct capture *live, *kept;
static struct summary *summary;
static struct capture_sink *sink;
static struct capture_period period;

struct wait {
	const char *lock;
	uint64_t address;
	uint32_t waiter;
	uint32_t holder;
};

static void start(enum key key)
{
	live = capture_new();
	kept = capture_new();
	summary = summary_new(kept);
	sink = thinning_new(live, kept, (enum key[]){ KEY_LOCK, key }, 2, &summary->sink);
}

static uint32_t add_task(uint32_t tid)
{
	uint32_t name = capture_add_text(live, "app");

	return capture_add_task(live, &(struct capture_task){ tid, POOL, name, name });
}

static uint32_t add_site(struct wait wait)
{
	const struct capture_lock lock = { wait.address, capture_add_text(live, wait.lock) };
	uint32_t frame = capture_add_frame(
		live, &(struct capture_frame){ 1, capture_add_text(live, "release") });
	const struct capture_site site = {
		.node = period.node,
		.lock = capture_add_lock(live, &lock),
		.waiter = add_task(wait.waiter),
		.holder = add_task(wait.holder),
		.holder_stack = capture_add_stack(live, &frame, 1),
	};

	return capture_add_site(live, &site);
}

static void add_row(struct wait wait, uint64_t ns)
{
	sink_row(sink, &(struct capture_row){
			       add_site(wait), wait.waiter % 64, { .count = 1, .wait_ns = ns } });
}

static void next_period(void)
{
	sink_period_end(sink);
	if (capture_exceeds(live, SESSION_DICTIONARY_LIMIT))
		capture_reset(live);
	period.node = capture_add_node(live, &(struct capture_node){ .nr_cpus = 64 });
	period.start_ns = period.end_ns++;
	sink_period(sink, &period);
}

static void flood(struct wait (*nth)(uint32_t n))
{
	for (uint32_t n = 0; n < PERIODS * ROWS; n++) {
		if (n % ROWS == 0)
			next_period();
		add_row(nth(n), 1);
	}
}

static struct wait turn(uint32_t n)
{
	return (struct wait){ "pool_lock", 8, POOL + n % POOL, POOL + n / POOL };
}

/* Every other wait is for the same one. */
static struct wait dentry(uint32_t n)
{
	return (struct wait){ "dentry", n % 2 ? 8 : 16 + n, POOL, POOL + 1 };
}

static struct explanation finish(void)
{
	struct explanation explanation;

	thinning_finish(sink);
	explain(&explanation, summary);
	return explanation;
}

TEST(a_thousand_threads_keep_their_process_and_their_code)
{
	struct explanation answer;

	start(KEY_CALLER);
	flood(turn);
	answer = finish();
	EXPECT_LT(summary_nr_rows(summary), MOST_SITES);
	EXPECT_EQ(FLOOD_NS, answer.locks[0].wait_ns);
	EXPECT_EQ(PARTY_PROCESS, answer.locks[0].waiters.kind);
	EXPECT_TRUE(answer.locks[0].waiters.has_more);
	EXPECT_EQ(PARTY_PROCESS, answer.locks[0].chain[0].holders.kind);
	EXPECT_EQ(FLOOD_NS, answer.locks[0].chain[0].code.ns);
	EXPECT_EQ(1, summary->nr_nodes);
}

TEST(endless_instances_leave_the_hot_one_and_a_later_stall_whole)
{
	struct explanation answer;

	start(KEY_CALLER);
	flood(dentry);
	add_row((struct wait){ "journal", 4, 7, 9 }, 2 * FLOOD_NS);
	answer = finish();
	EXPECT_LT(capture_count(kept, CAPTURE_SITE), MOST_SITES);
	EXPECT_LT(capture_count(kept, CAPTURE_LOCK), MOST_SITES);
	ASSERT_EQ(2, answer.nr_locks);
	EXPECT_EQ(9, capture_task(kept, answer.locks[0].chain[0].holders.task)->tid);
	EXPECT_EQ(FLOOD_NS, answer.locks[1].wait_ns);
	EXPECT_EQ(FLOOD_NS / 2, answer.locks[1].instance.ns);
	EXPECT_NE(0, answer.locks[1].instance.unknown_ns);
}

static size_t count_groups(enum key key, struct wait (*nth)(uint32_t n))
{
	start(key);
	flood(nth);
	finish();
	return ranking_new(summary, &(struct query){ { key }, 1 })->nr_groups;
}

TEST(what_a_key_shows_is_kept)
{
	EXPECT_EQ(POOL, count_groups(KEY_THREAD, turn));
	EXPECT_EQ(PERIODS * ROWS / POOL, count_groups(KEY_HOLDER, turn));
	EXPECT_EQ(64, count_groups(KEY_CPU, turn));
	EXPECT_EQ(PERIODS * ROWS / 2 + 1, count_groups(KEY_ADDRESS, dentry));
}

TEST(only_the_last_waiters_are_kept_and_they_are_whole)
{
	start(KEY_CALLER);
	flood(turn);
	for (uint32_t tid = 1; tid <= 3; tid++) {
		const struct wait wait = { "pool_lock", 8, tid, 9 };

		next_period();
		sink_waiter(sink, &(struct capture_waiter){ add_site(wait) });
	}
	finish();
	ASSERT_EQ(1, summary->nr_unfinished);
	EXPECT_EQ(3,
		  capture_task(kept, capture_site(kept, summary->unfinished->site)->waiter)->tid);
}

TEST_HARNESS_MAIN
