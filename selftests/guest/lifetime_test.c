// SPDX-License-Identifier: GPL-2.0-only
/* Recorders, their mappings and the module come and go while waits arrive at full rate. */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/mman.h>

#include "guest/spin_watch.h"

#define ROUNDS 5
#define RING_BYTES (32 << 10)

FIXTURE(flooded)
{
	struct witness witness;
};

FIXTURE_SETUP(flooded)
{
	witness_start(&self->witness);
}

FIXTURE_TEARDOWN(flooded)
{
	EXPECT_EQ(module_info().nr_recorders, 1);
	witness_finish(_metadata, &self->witness, 0);
}

/* A recorder that wakes its readers as often as it can, with the first CPU's ring mapped. */
struct mapped {
	struct kontend *device;
	struct kontend_ring_header *header;
	struct kontend_ring_consumer *consumer;
	size_t bytes;
};

static struct mapped map_recorder(uint32_t flags)
{
	struct mapped mapped = { START(.flags = KONTEND_CONFIG_EVENTS | flags,
				       .ring_bytes = RING_BYTES, .wakeup_bytes = 8) };
	struct kontend_state state = { .size = sizeof(state) };
	int fd = kontend_fd(mapped.device);

	MUST(kontend_get_state(mapped.device, &state));
	mapped.bytes = state.ring_map_bytes;
	mapped.header = mmap(NULL, mapped.bytes, PROT_READ, MAP_SHARED, fd, 0);
	mapped.consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			       state.consumer_offset);
	if (mapped.header == MAP_FAILED || mapped.consumer == MAP_FAILED)
		err(KSFT_FAIL, "mapping a ring");
	return mapped;
}

static void unmap_recorder(struct mapped *mapped)
{
	munmap(mapped->header, mapped->bytes);
	munmap(mapped->consumer, getpagesize());
}

static void await_events(const struct kontend_ring_header *header)
{
	uint64_t enough = __atomic_load_n(&header->written, __ATOMIC_RELAXED) + 100;

	while (__atomic_load_n(&header->written, __ATOMIC_RELAXED) < enough)
		usleep(1000);
}

TEST_F(flooded, closing_with_wake_ups_under_way)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct mapped mapped = map_recorder(BUSY_RECORDER);

		await_events(mapped.header);
		mapped.consumer->position = mapped.header->head;
		unmap_recorder(&mapped);
		kontend_close(mapped.device);
	}
}

TEST_F(flooded, slow_closing_while_a_lock_is_watched)
{
	MUST(insert_module(OBSTACLES, "lock=own"));
	for (int round = 0; round < 2; round++) {
		struct kontend *device = START(.flags = BLAMER, .wakeup_bytes = 8);

		if (ON_X86)
			await_blame(device, "contender", "contender", 10);
		kontend_close(device);
		EXPECT_FALSE(unlocks_are_hooked());
	}
	MUST(remove_module("kontend_obstacles"));
}

static void record_for_ever(int ready)
{
	for (;;) {
		struct mapped mapped = map_recorder(BUSY_RECORDER);

		MUST(write(ready, "", 1));
		mapped.consumer->position = mapped.header->head;
		poll(&(struct pollfd){ kontend_fd(mapped.device), POLLIN }, 1, -1);
		SUM(mapped.device, .stats.flags = KONTEND_STATS_CLEAR);
		unmap_recorder(&mapped);
		kontend_close(mapped.device);
	}
}

TEST_F(flooded, a_reader_is_killed_anywhere)
{
	for (int round = 0; round < ROUNDS; round++) {
		int ready[2], status;
		pid_t child;
		char byte;

		ASSERT_EQ(pipe(ready), 0);
		child = fork();
		if (!child)
			record_for_ever(ready[1]);
		close(ready[1]);
		ASSERT_EQ(read(ready[0], &byte, 1), 1);
		usleep(round * round * 3000);
		kill(child, SIGKILL);
		ASSERT_EQ(waitpid(child, &status, 0), child);
		EXPECT_EQ(status, SIGKILL);
		close(ready[0]);
	}
}

TEST_F(flooded, a_child_gets_the_device_and_only_the_mappings_asked_for)
{
	struct mapped mapped = map_recorder(BUSY_RECORDER);
	int go[2], status;
	bool inherits;
	pid_t child;
	char byte;

	ASSERT_EQ(pipe(go), 0);
	/* By 7.3 the kernel refuses this for a driver's pages. */
	inherits = !madvise(mapped.header, mapped.bytes, MADV_DOFORK);
	ASSERT_TRUE(inherits || errno == EINVAL);
	child = fork();
	if (!child) {
		bool has_ring = !msync(mapped.header, getpagesize(), MS_ASYNC);
		bool has_consumer = !msync(mapped.consumer, getpagesize(), MS_ASYNC);

		MUST(read(go[0], &byte, 1));
		if (inherits)
			await_events(mapped.header);
		_exit(has_consumer || has_ring != inherits || kontend_disable(mapped.device));
	}
	unmap_recorder(&mapped);
	kontend_close(mapped.device);
	EXPECT_EQ(module_info().nr_recorders, 2);
	ASSERT_EQ(write(go[1], "", 1), 1);
	ASSERT_EQ(waitpid(child, &status, 0), child);
	EXPECT_EQ(status, 0);
}

TEST_F(flooded, a_mapping_moves_and_shrinks_but_never_grows)
{
	struct mapped mapped = map_recorder(BUSY_RECORDER);
	size_t page = getpagesize();

	kontend_close(mapped.device);
	for (int round = 0; round < ROUNDS; round++) {
		void *to = mmap(NULL, mapped.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		EXPECT_EQ(mremap(mapped.header, mapped.bytes, mapped.bytes + page, MREMAP_MAYMOVE),
			  MAP_FAILED);
		ASSERT_EQ(mremap(mapped.header, mapped.bytes, mapped.bytes,
				 MREMAP_MAYMOVE | MREMAP_FIXED, to),
			  to);
		mapped.header = to;
		await_events(mapped.header);
	}
	EXPECT_EQ(mremap(mapped.consumer, page, 2 * page, MREMAP_MAYMOVE), MAP_FAILED);
	ASSERT_EQ(mremap(mapped.header, mapped.bytes, page, 0), mapped.header);
	mapped.bytes = page;
	await_events(mapped.header);
	unmap_recorder(&mapped);
}

TEST_F(flooded, the_last_mapped_page_keeps_the_recorder)
{
	struct mapped mapped = map_recorder(BUSY_RECORDER);
	size_t page = getpagesize();
	char *start = (char *)mapped.header;

	kontend_close(mapped.device);
	munmap(mapped.consumer, page);
	/* From the middle, which splits it, and then from the end. */
	ASSERT_EQ(munmap(start + page, page), 0);
	await_events(mapped.header);
	ASSERT_EQ(munmap(start + 2 * page, mapped.bytes - 2 * page), 0);
	await_events(mapped.header);
	EXPECT_EQ(module_info().nr_recorders, 2);
	munmap(start, page);
}

TEST_F(flooded, a_reader_scribbles_and_then_stalls)
{
	struct mapped mapped = map_recorder(KONTEND_CONFIG_STATS);
	struct sum sum;

	for (unsigned int seed = 1; mapped.header->written < 5000; usleep(100)) {
		uint64_t near = mapped.header->head + rand_r(&seed) % (4 * RING_BYTES);

		memset(mapped.consumer, rand_r(&seed), getpagesize());
		if (rand_r(&seed) % 4)
			mapped.consumer->position = near - 2 * RING_BYTES;
	}
	mapped.consumer->position = mapped.header->head;
	for (uint64_t before = mapped.header->dropped; mapped.header->dropped < before + 1000;)
		await_events(mapped.header);

	/* Whatever it is told, the writer's own books are right. */
	MUST(kontend_disable(mapped.device));
	sum = SUM(mapped.device);
	EXPECT_EQ(expect_balanced(_metadata, mapped.device), sum.count + sum.stats.dropped_count);
	unmap_recorder(&mapped);
	kontend_close(mapped.device);
}

static int count_final_timers(const struct kontend_record *record, void *count)
{
	const struct kontend_timer_record *timer = (const void *)record;

	*(int *)count += (timer->flags & KONTEND_TIMER_UNLOADED) && timer->count;
	return 0;
}

TEST_F(flooded, an_instrumented_module_goes_mid_recording)
{
	struct kontend *device = START(.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_ANNOTATIONS |
						KONTEND_CONFIG_NO_WAITS,
				       .ring_bytes = RING_BYTES);
	const struct kontend_record *record;
	struct kontend_reader *reader;
	int timers = 0;

	MUST(kontend_reader_open(device, &reader));
	for (int round = 1; round <= 3; round++) {
		MUST(insert_module(EXAMPLE_MODULE, "hold_us=0"));
		for (int events = 0; events < 2000;) {
			MUST(kontend_reader_wait(reader, -1));
			while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0)
				events++;
		}
		MUST(remove_module(basename(EXAMPLE_MODULE)));
	}
	kontend_reader_close(reader);
	MUST(kontend_read_timers(device, count_final_timers, &timers));
	EXPECT_EQ(timers, 3 * 2);
	expect_balanced(_metadata, device);
	kontend_close(device);
}

static void *nap(void *unused)
{
	usleep(3000);
	return NULL;
}

static void *start_short_threads(void *stop)
{
	pthread_t threads[8];

	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			MUST(-pthread_create(&threads[i], NULL, nap, NULL));
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			MUST(-pthread_join(threads[i], NULL));
	}
	return NULL;
}

static int count_own_sleepers(const struct kontend_record *record, void *count)
{
	const struct kontend_waiter_record *sleeper = (const void *)record;

	*(int *)count += record->type == KONTEND_RECORD_SLEEPER && sleeper->stack.nr_kernel;
	return 0;
}

TEST_F(flooded, sleepers_exit_while_their_stacks_are_read)
{
	struct kontend *device = START(.nr_pids = 1, .pids = { getpid() });
	pthread_t starter;
	bool stop = false;
	int stacks = 0;

	if (!(module_info().features & KONTEND_FEATURE_TASK_STACKS)) {
		kontend_close(device);
		SKIP(return, "this kernel's unwinder does not show sleepers");
	}
	MUST(-pthread_create(&starter, NULL, start_short_threads, &stop));
	for (int scan = 0; scan < 20 || stacks < 20; scan++)
		MUST(kontend_read_waiters(device, KONTEND_WAITERS_SLEEPERS, count_own_sleepers,
					  &stacks));
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	MUST(-pthread_join(starter, NULL));
	kontend_close(device);
}

struct stalled_read {
	struct kontend *device;
	struct kontend_read_stats request;
};

static void *read_rows(void *data)
{
	struct stalled_read *read = data;

	return (void *)(long)ioctl(kontend_fd(read->device), KONTEND_IOC_READ_STATS,
				   &read->request);
}

TEST_F(flooded, a_reader_stuck_in_a_page_fault_holds_nobody_up)
{
	const size_t bytes = 4 * KONTEND_MIN_READ_BYTES;
	char *buffer =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register missing = { { (uintptr_t)buffer, bytes },
					   UFFDIO_REGISTER_MODE_MISSING };
	struct stalled_read stalled = {
		START(),
		{ .size = sizeof(stalled.request),
		  .batch = { .buffer = (uintptr_t)buffer, .capacity = bytes } },
	};
	int faults = syscall(SYS_userfaultfd, O_CLOEXEC);
	struct uffd_msg fault;
	pthread_t reader;
	void *result;

	/* The module tries this much of the buffer before it begins, and the rest as it goes. */
	memset(buffer, 0, 32 << 10);
	ASSERT_EQ(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	ASSERT_EQ(ioctl(faults, UFFDIO_REGISTER, &missing), 0);
	for (int cpu = 0; cpu < 2; cpu++) {
		MUST(pin_thread(0, cpu));
		PASS_THROUGH(.rounds = 1);
	}
	MUST(-pthread_create(&reader, NULL, read_rows, &stalled));
	ASSERT_EQ(read(faults, &fault, sizeof(fault)), sizeof(fault));

	MUST(kontend_disable(stalled.device));
	close(faults);
	MUST(-pthread_join(reader, &result));
	EXPECT_EQ(result, NULL);
	EXPECT_GT(stalled.request.batch.used, 0);
	kontend_close(stalled.device);
}

TEST(the_module_goes_once_nothing_is_open_or_mapped)
{
	struct mapped mapped;
	struct flood flood;

	MUST(reload_module("resident=1 resident_ring_kb=64"));
	flood_start(&flood);
	mapped = map_recorder(BUSY_RECORDER);
	EXPECT_EQ(remove_module("kontend"), -EWOULDBLOCK);
	kontend_close(mapped.device);
	EXPECT_EQ(remove_module("kontend"), -EWOULDBLOCK);
	unmap_recorder(&mapped);
	EXPECT_EQ(remove_module("kontend"), 0);
	flood_stop(&flood);
	expect_nothing_hooked(_metadata);
	MUST(reload_module(""));
}

TEST_HARNESS_MAIN
