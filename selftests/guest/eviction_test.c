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

TEST(a_full_table_accounts_for_what_it_drops)
{
	struct kontend_config config = { .nr_pids = 1, .type_mask = SPINLOCKS };
	struct kontend *small, *large;
	struct sum kept, all;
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
	kill(child, SIGCONT);
	await_stop(child);
	kept = SUM(small);
	all = SUM(large);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	EXPECT_EQ(all.stats.dropped_count, 0);
	EXPECT_GE(all.count, 6000);
	EXPECT_GT(kept.stats.dropped_count, 5000);
	EXPECT_EQ(kept.count + kept.stats.dropped_count, all.count);
	EXPECT_EQ(kept.wait_ns + kept.stats.dropped_wait_ns, all.wait_ns);
	EXPECT_EQ(kept.stats.dropped_spin_ns, kept.stats.dropped_wait_ns);
	kontend_close(small);
	kontend_close(large);
}

TEST(a_lock_that_turns_hot_late_ranks_first)
{
	/* Without interrupts, whose real waits can outweigh these. */
	struct kontend *device = START(.type_mask = SPINLOCKS, .nr_tids = 1, .tids = { gettid() });
	uint64_t hot = 0;
	struct sum sum, ranked;

	MUST(pin_thread(0, DUEL_WAITER_CPU));
	PASS_THROUGH(.rounds = 300000, .extra = 100000);
	/* Its waits are no longer than the others, which keep coming between them. */
	for (int i = 0; i < 100; i++) {
		hot = PASS_THROUGH(.rounds = 1000).address;
		PASS_THROUGH(.rounds = 1000, .extra = 100000);
	}

	sum = SUM(device);
	ranked = SUM(device, .lock = hot);
	EXPECT_GT(sum.stats.dropped_count, 250000);
	EXPECT_EQ(sum.top.key.lock, hot);
	EXPECT_GE(sum.top.count, 95000);
	EXPECT_EQ(ranked.heaviest_ns, sum.heaviest_ns);
	kontend_close(device);
}

TEST_HARNESS_MAIN
