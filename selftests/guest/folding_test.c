// SPDX-License-Identifier: GPL-2.0-only
/* A full table loses detail, but neither a wait nor its lock's name. */
#include "guest/recording.h"

#define FOLDED KONTEND_FLAG_FOLDED

/* A recorder of this thread's spins, which stay on one CPU. */
static struct kontend *start_table(uint32_t bytes, uint32_t depth)
{
	MUST(pin_thread(0, 0));
	return START(.type_mask = 1 << KONTEND_LOCK_SPINLOCK, .nr_tids = 1, .tids = { gettid() },
		     .table_bytes = bytes, .stack_depth = depth);
}

/* Wait once as each of @count threads that have not waited before. Returns the lock. */
static uint64_t wait_as_threads(unsigned int count, struct fixture_request request)
{
	int fd = open(FIXTURE_DEVICE, O_RDWR | O_CLOEXEC);
	static unsigned int last_thread;

	request.rounds = 1;
	while (count--) {
		become_another_thread(++last_thread);
		MUST(ioctl(fd, FIXTURE_PASS, &request) ? -errno : 0);
	}
	close(fd);
	return request.address;
}

static uint64_t in_buckets(const struct sum *sum)
{
	uint64_t count = 0;

	for (int i = 0; i < KONTEND_NR_BUCKETS; i++)
		count += sum->buckets[i];
	return count;
}

TEST(slow_many_threads_are_folded_into_their_lock_and_caller)
{
	struct kontend *small = start_table(KONTEND_MIN_TABLE_BYTES, 0), *usual = start_table(0, 0);
	struct kontend *large = start_table(64 << 20, 0);
	uint64_t lock = wait_as_threads(12000, REQUEST());
	struct sum all = SUM(large, .lock = lock), kept = SUM(usual, .lock = lock);
	struct sum folded = SUM(usual, .lock = lock, .flags = FOLDED);

	EXPECT_EQ(SUM(small, .lock = lock).count, 12000);
	EXPECT_EQ(kept.count, 12000);
	EXPECT_EQ(in_buckets(&kept), 12000);
	EXPECT_EQ(memcmp(kept.buckets, all.buckets, sizeof(all.buckets)), 0);
	EXPECT_EQ(kept.wait_ns, all.wait_ns);
	EXPECT_EQ(kept.spin_ns, all.wait_ns);
	EXPECT_EQ(kept.min_ns, all.min_ns);
	EXPECT_EQ(kept.max_ns, all.max_ns);

	ASSERT_GT(folded.count, 9000);
	EXPECT_EQ(folded.top.key.waiter.tid | folded.top.header.tid, 0);
	EXPECT_STREQ(folded.top.key.waiter.comm, "");
	/* They all came the same way, so the whole stack stays. */
	EXPECT_EQ(folded.top.header.flags, FOLDED);
	EXPECT_EQ(folded.top.stack.nr_kernel, all.top.stack.nr_kernel);
	EXPECT_TRUE(is_in_function(folded.frames[0], "fixture_pass"));
	kontend_close(small);
	kontend_close(usual);
	kontend_close(large);
}

TEST(slow_many_stacks_keep_the_frames_that_they_share)
{
	struct kontend *device = start_table(KONTEND_MIN_TABLE_BYTES, KONTEND_MAX_STACK_DEPTH);
	struct sum folded;
	uint64_t lock = 0;

	for (unsigned int frames = 5; frames < 45; frames++)
		lock = PASS_THROUGH(.rounds = 10, .index = frames).address;
	folded = SUM(device, .lock = lock, .flags = FOLDED | KONTEND_FLAG_KERNEL_CUT);
	EXPECT_EQ(SUM(device, .lock = lock).count, 400);
	ASSERT_GT(folded.count, 200);
	EXPECT_TRUE(is_in_function(folded.frames[0], "fixture_pass"));
	EXPECT_TRUE(
		is_in_function(folded.frames[folded.top.stack.nr_kernel - 1], "fixture_descend"));
	kontend_close(device);
}

TEST(slow_many_instances_are_folded_into_their_class)
{
	struct kontend *device = start_table(KONTEND_MIN_TABLE_BYTES, 0);
	struct sum pages;

	PASS_THROUGH(.lock = FIXTURE_PAGES, .rounds = 256);
	pages = SUM(device, .class_kind = KONTEND_CLASS_PAGE, .stats.flags = KONTEND_STATS_CLEAR);
	EXPECT_GT(pages.count, 220);
	EXPECT_EQ(pages.top.key.lock, 0);
	EXPECT_TRUE(is_in_function(pages.frames[0], "fixture_pass"));
	kontend_close(device);
}

/* So large an allocation is in no slab, and its locks go by their caller. */
TEST(slow_many_nameless_locks_are_folded_into_their_caller)
{
	struct kontend *device = start_table(0, 0);
	struct sum folded;

	PASS_THROUGH(.lock = FIXTURE_SLAB, .rounds = 50000, .extra = 50000);
	folded = SUM(device, .flags = FOLDED);
	EXPECT_EQ(folded.stats.dropped_count, 0);
	ASSERT_GT(folded.top.count, 47000);
	EXPECT_EQ(folded.top.key.lock | folded.top.key.class_kind, 0);
	EXPECT_TRUE(is_in_function(folded.frames[0], "fixture_pass"));
	kontend_close(device);
}

TEST(slow_an_address_that_has_a_symbol_outlasts_nameless_locks)
{
	struct kontend *device = start_table(64 << 10, 0);
	uint64_t plain = PASS_THROUGH(.rounds = 1).address;
	uint64_t percpu = PASS_THROUGH(.lock = FIXTURE_PERCPU, .rounds = 1).address;

	PASS_THROUGH(.lock = FIXTURE_SLAB, .rounds = 50000, .extra = 50000);
	EXPECT_EQ(SUM(device, .lock = plain).count, 1);
	EXPECT_EQ(SUM(device, .lock = percpu).count, 1);
	kontend_close(device);
}

/* Read as kontend_read_stats() does, but into the smallest buffer, which takes many calls. */
static void read_in_small_batches(struct kontend *device, kontend_record_fn callback, void *data)
{
	static uint64_t buffer[KONTEND_MIN_READ_BYTES / sizeof(uint64_t)];
	struct kontend_read_stats read = { .size = sizeof(read),
					   .batch = { (uintptr_t)buffer, 0, sizeof(buffer) } };
	const struct kontend_record *record;

	do {
		MUST(ioctl(kontend_fd(device), KONTEND_IOC_READ_STATS, &read) ? -errno : 0);
		for (size_t at = 0; at < read.batch.used; at += record->size) {
			record = (const void *)((char *)buffer + at);
			callback(record, data);
		}
	} while (read.batch.cursor);
}

struct turns {
	struct sum sum;
	uint32_t cpu;
	unsigned int changes;
};

static int add_row_by_cpu(const struct kontend_record *record, void *data)
{
	struct turns *turns = data;

	turns->changes += record->cpu != turns->cpu;
	turns->cpu = record->cpu;
	return add_row(record, &turns->sum);
}

/* CPUs that take their steps at the same time deliver their rows by turns. */
TEST(slow_tables_that_fit_the_batch_are_read_at_the_same_time)
{
	struct kontend *device = start_table(0, 0);
	struct turns together = { .sum.stats.size = sizeof(together.sum.stats) }, alone = {};

	wait_as_threads(1000, REQUEST());
	MUST(pin_thread(0, 1));
	together.sum.lock = alone.sum.lock = wait_as_threads(1000, REQUEST());
	MUST(kontend_read_stats(device, &together.sum.stats, add_row_by_cpu, &together));
	read_in_small_batches(device, add_row_by_cpu, &alone);

	EXPECT_GT(together.changes, 4);
	EXPECT_EQ(alone.changes, 1);
	EXPECT_EQ(together.sum.count, 2000);
	EXPECT_EQ(alone.sum.count, 2000);
	EXPECT_EQ(SUM(device, .lock = alone.sum.lock, .stats.flags = KONTEND_STATS_CLEAR).count,
		  2000);
	EXPECT_EQ(SUM(device, .lock = alone.sum.lock).count, 0);
	kontend_close(device);
}

/* Halfway through a read, make enough new rows to push out all the old ones. */
static int add_row_amid_waits(const struct kontend_record *record, void *data)
{
	struct sum *sum = data;

	add_row(record, sum);
	if (sum->rows == 100 && ((struct kontend_row_record *)record)->key.lock == sum->lock) {
		/* A read that ends meanwhile must not let the rows move. */
		struct kontend *other = open_device();

		MUST(kontend_resident_attach(other));
		SUM(other);
		kontend_close(other);
		wait_as_threads(3000, REQUEST(.extra = 2));
	}
	return 0;
}

TEST(slow_a_sum_is_exact_while_rows_are_being_pushed_out)
{
	struct kontend_config config = { .size = sizeof(config),
					 .flags = KONTEND_CONFIG_STATS,
					 .nr_tids = 1,
					 .tids = { gettid() } };
	struct kontend *device = open_device();
	struct sum sum = {};
	uint64_t other_lock;

	MUST(pin_thread(0, 0));
	MUST(kontend_resident_enable(device, &config));
	MUST(kontend_resident_attach(device));
	sum.lock = wait_as_threads(3000, REQUEST());
	read_in_small_batches(device, add_row_amid_waits, &sum);
	EXPECT_GT(sum.rows, 100);
	EXPECT_EQ(sum.count, 3000);

	/* Once the read has ended, new threads get rows of their own again. */
	other_lock = wait_as_threads(1, REQUEST(.extra = 2));
	EXPECT_GE(SUM(device, .lock = other_lock, .tid = gettid()).count, 1);
	EXPECT_EQ(SUM(device, .lock = other_lock).count, 3001);
	EXPECT_EQ(SUM(device, .lock = sum.lock).count, 3000);
	MUST(kontend_resident_disable(device));
	kontend_close(device);
}

TEST_HARNESS_MAIN
