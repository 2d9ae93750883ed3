// SPDX-License-Identifier: GPL-2.0-only
/* Full tables. Rows are weighed by their time, so the guest's clock counts instructions. */
#include "guest/recording.h"

#define SPINLOCKS (1 << KONTEND_LOCK_SPINLOCK)

/* A process can still wait for locks after its parent is told that it has stopped. */
static void await_stop(pid_t child)
{
	waitpid(child, NULL, WUNTRACED);
	while (!task_file_has(child, "syscall", " 0x"))
		usleep(1000);
}

TEST(a_full_table_accounts_for_what_it_folds_and_drops)
{
	struct kontend_config config = { .nr_pids = 1, .type_mask = SPINLOCKS };
	struct kontend *small, *stackless, *large;
	struct sum folded, kept, all;
	pid_t child = fork();

	/* A process that runs only while both record, so that they get the very same waits. */
	if (!child) {
		raise(SIGSTOP);
		PASS_THROUGH(.rounds = 6000, .extra = 2000);
		raise(SIGSTOP);
		_exit(0);
	}
	await_stop(child);
	config.pids[0] = child;
	config.table_bytes = 16 << 20;
	large = start_recorder(config);
	config.table_bytes = KONTEND_MIN_TABLE_BYTES;
	small = start_recorder(config);
	/* Without a caller to go by, a lock that loses its address has no name left. */
	config.flags = KONTEND_CONFIG_NO_STACKS;
	stackless = start_recorder(config);
	kill(child, SIGCONT);
	await_stop(child);
	folded = SUM(small);
	kept = SUM(stackless, .stats.flags = KONTEND_STATS_CLEAR);
	all = SUM(large);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	EXPECT_EQ(all.stats.dropped_count, 0);
	EXPECT_GE(all.count, 6000);
	EXPECT_GE(folded.count, 6000);
	EXPECT_EQ(folded.count + folded.stats.dropped_count, all.count);
	EXPECT_EQ(folded.wait_ns + folded.stats.dropped_wait_ns, all.wait_ns);
	EXPECT_EQ(folded.spin_ns, folded.wait_ns);
	EXPECT_GT(kept.stats.dropped_count, 5000);
	EXPECT_EQ(kept.count + kept.stats.dropped_count, all.count);
	EXPECT_EQ(kept.wait_ns + kept.stats.dropped_wait_ns, all.wait_ns);
	EXPECT_EQ(kept.stats.dropped_spin_ns, kept.stats.dropped_wait_ns);
	EXPECT_EQ(SUM(stackless).stats.dropped_count, 0);
	kontend_close(small);
	kontend_close(stackless);
	kontend_close(large);
}

TEST(a_lock_that_turns_hot_late_keeps_its_detail)
{
	/* Without interrupts, whose real waits can outweigh these. */
	struct kontend *device = START(.type_mask = SPINLOCKS, .nr_tids = 1, .tids = { gettid() });
	uint64_t hot = 0;
	struct sum ranked;

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	PASS_THROUGH(.rounds = 300000, .extra = 100000);
	/* Its waits are no longer than the others, which keep coming between them. */
	for (int i = 0; i < 100; i++) {
		hot = PASS_THROUGH(.rounds = 1000).address;
		PASS_THROUGH(.rounds = 1000, .extra = 100000);
	}

	ranked = SUM(device, .lock = hot);
	EXPECT_GT(SUM(device, .flags = KONTEND_FLAG_FOLDED).count, 250000);
	EXPECT_EQ(ranked.top.key.waiter.tid, gettid());
	EXPECT_GE(ranked.top.count, 95000);
	EXPECT_EQ(ranked.count, 100000);
	kontend_close(device);
}

/* Every row is far heavier than the newcomer's, of which each wait makes another. */
TEST(slow_a_lock_that_turns_hot_among_heavy_ones_keeps_its_name)
{
	struct kontend *device = START(.type_mask = SPINLOCKS, .nr_tids = 1, .tids = { gettid() },
				       .table_bytes = 256 << 10);
	uint64_t hot = 0;

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	PASS_THROUGH(.rounds = 200000, .extra = 400);
	for (unsigned int i = 0; i < 1000; i++) {
		become_another_thread(i);
		hot = PASS_THROUGH(.rounds = 1).address;
		PASS_THROUGH(.rounds = 2, .extra = 2, .index = i % 3);
	}
	/* Its first folded row may be pushed out before a second joins it, as the seeds fall. */
	EXPECT_GE(SUM(device, .lock = hot).count, 970);
	kontend_close(device);
}

TEST(slow_a_heavy_lock_keeps_its_name_among_countless_light_ones)
{
	struct kontend *device = START(.type_mask = SPINLOCKS, .nr_tids = 1, .tids = { gettid() },
				       .table_bytes = KONTEND_MIN_TABLE_BYTES);
	uint64_t heavy;

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	heavy = PASS_THROUGH(.rounds = 200).address;
	PASS_THROUGH(.rounds = 20000, .extra = 20000);
	EXPECT_EQ(SUM(device, .lock = heavy, .flags = KONTEND_FLAG_FOLDED).count, 200);
	kontend_close(device);
}

TEST_HARNESS_MAIN
