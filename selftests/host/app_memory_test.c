// SPDX-License-Identifier: GPL-2.0-only
/* Reading a copy of this process's own memory, with one thing after another damaged in it. */
#include <kontend/trace.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/trace/lock_wait.h"
#include "lib/trace/backing.h"
#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "source/session.h"

#define EVENTS 100 /* in each of two rings */

static int read_bytes(struct capture *capture, const void *memory, size_t bytes,
		      struct capture_sink *sink)
{
	const struct request request = {
		.origin = FROM_MEMORY,
		.wants = WANT_RECORDING | WANT_TIMERS | WANT_WAITERS,
		.memory = memory,
		.memory_bytes = bytes,
	};

	return session_read_once(capture, &request, sink);
}

KONTEND_TIMER_QUIET(only, "the only timer");

FIXTURE(memory)
{
	struct capture_sink sink;
	struct app_header *header;
	size_t bytes;
	struct app_ring *ring; /* the first */
	struct kontend_entry_record *entries; /* its records */
	struct app_open_wait *open_wait;
	struct app_wait_record *wait; /* its record */
	uint64_t waiters, annotations, named, damaged, measurements;
	uint32_t blind, node;
};

#define TALLY(sink) ((FIXTURE_DATA(memory) *)(sink))

static int take_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	TALLY(sink)->annotations++;
	TALLY(sink)->named += annotation->name != 0;
	return 0;
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	TALLY(sink)->damaged += loss->reason == CAPTURE_LOSS_DAMAGED ? loss->count : 0;
	return 0;
}

static int take_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	TALLY(sink)->measurements += timer->stats.count;
	return 0;
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	TALLY(sink)->waiters++;
	return 0;
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	TALLY(sink)->blind = period->blind;
	TALLY(sink)->node = period->node;
	return 0;
}

static void *write_events(void *unused)
{
	for (int i = 0; i < EVENTS; i++)
		kontend_log_entry(KONTEND_NAME("entry"), i, 0);
	KONTEND_TIMER_ADD(only, 5);
	return NULL;
}

static __attribute__((noinline)) void show_wait(void)
{
	struct app_wait wait;

	kontend_wait_begin(&wait, KONTEND_LOCK_PTHREAD_MUTEX, NULL, __builtin_return_address(0));
	kontend_wait_describe(&wait);
	kontend_open_wait_show(&wait.record.wait.header, kontend_time_ns());
}

static void *find_block(struct app_header *header, uint32_t kind)
{
	struct app_block *block = (void *)((char *)header + header->first_block);

	while (block->kind != kind)
		block = (void *)((char *)block + block->bytes);
	return block;
}

FIXTURE_SETUP(memory)
{
	pthread_t thread;
	int fd;

	setenv(APP_ENV_RING_SIZE, "64K", 1);
	write_events(NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, write_events, NULL));
	pthread_join(thread, NULL);
	show_wait();

	self->sink = (struct capture_sink){ .annotation = take_annotation,
					    .loss = take_loss,
					    .timer = take_timer,
					    .period = take_period };
	self->sink.waiter = take_waiter;
	self->bytes = kontend_memory()->used_bytes;
	self->header = malloc(self->bytes);
	fd = kontend_backing_fd();
	ASSERT_EQ(self->bytes, pread(fd, self->header, self->bytes, 0));
	self->open_wait = find_block(self->header, APP_BLOCK_OPEN_WAIT);
	self->wait = (void *)self->open_wait->record;
	self->ring = find_block(self->header, APP_BLOCK_RING);
	self->entries = (void *)((char *)&self->ring->header + self->ring->header.data_offset);
}

FIXTURE_TEARDOWN(memory)
{
	free(self->header);
}

static int read_memory(FIXTURE_DATA(memory) * self)
{
	struct capture *capture = capture_new();
	int err = read_bytes(capture, self->header, self->bytes, &self->sink);

	capture_free(capture);
	return err;
}

static void expect_damage(struct __test_metadata *_metadata, FIXTURE_DATA(memory) * self,
			  uint64_t nr_annotations, uint64_t nr_damaged)
{
	ASSERT_EQ(0, read_memory(self));
	EXPECT_EQ(nr_annotations, self->annotations);
	EXPECT_EQ(nr_damaged, self->damaged);
	EXPECT_EQ(CAPTURE_BLIND_APPLICATION, self->blind);
}

TEST_F(memory, whole)
{
	ASSERT_EQ(0, read_memory(self));
	EXPECT_EQ(2 * EVENTS, self->named);
	EXPECT_EQ(2, self->measurements);
	EXPECT_EQ(1, self->waiters);
	EXPECT_EQ(0, self->damaged);
	EXPECT_EQ(0, self->blind);
}

/* One record is lost if the next can be found, and else the rest of its ring. */
TEST_F(memory, record_cpu)
{
	self->entries[30].annotation.header.cpu = ~0U;
	expect_damage(_metadata, self, 2 * EVENTS - 1, 1);
}

TEST_F(memory, record_type)
{
	self->entries[30].annotation.header.type = KONTEND_RECORD_WAIT;
	expect_damage(_metadata, self, 2 * EVENTS - 1, 1);
}

TEST_F(memory, record_size)
{
	self->entries[30].annotation.header.size = 0;
	expect_damage(_metadata, self, EVENTS + 30, EVENTS - 30);
}

TEST_F(memory, record_time)
{
	self->entries[30].annotation.header.time = ~0ULL;
	expect_damage(_metadata, self, EVENTS + 30, EVENTS - 30);
}

TEST_F(memory, record_seq)
{
	self->entries[30].annotation.header.seq = ~0ULL;
	expect_damage(_metadata, self, EVENTS + 30, EVENTS - 30);
}

TEST_F(memory, ring_head)
{
	self->ring->header.head = 1ULL << 62;
	expect_damage(_metadata, self, EVENTS, EVENTS);
}

TEST_F(memory, ring_tail)
{
	self->ring->header.tail = ~0ULL;
	expect_damage(_metadata, self, EVENTS, EVENTS);
}

/* Where there is no telling how much is lost, it counts as one. */
TEST_F(memory, ring_count)
{
	self->ring->header.written = ~0ULL;
	expect_damage(_metadata, self, EVENTS, 1);
}

TEST_F(memory, ring_size)
{
	self->ring->header.data_bytes = 1ULL << 40;
	expect_damage(_metadata, self, EVENTS, 1);
}

TEST_F(memory, ring_offset)
{
	self->ring->header.data_offset = ~7U;
	expect_damage(_metadata, self, EVENTS, 1);
}

TEST_F(memory, block_size)
{
	self->ring->block.bytes = 0;
	expect_damage(_metadata, self, 0, 1);
}

TEST_F(memory, used_bytes)
{
	self->header->used_bytes = ~0ULL;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, names)
{
	memset(((struct app_names *)find_block(self->header, APP_BLOCK_NAMES))->records, 0xff, 64);
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, times)
{
	((struct app_shard *)find_block(self->header, APP_BLOCK_TIMER_SHARD))->buckets[9] = ~0ULL;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_type)
{
	self->wait->wait.header.type = 0;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_size)
{
	self->wait->wait.header.size = 0xfff8;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_cpu)
{
	self->wait->wait.header.cpu = ~0U;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_time)
{
	self->wait->wait.header.time = ~0ULL;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_lock)
{
	self->wait->wait.key.type = KONTEND_LOCK_MUTEX;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_stack)
{
	self->wait->wait.stack.offset = 0xfff8;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_objects)
{
	self->wait->nr_objects = 0xffff;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, open_wait_block)
{
	self->open_wait->block.bytes -= APP_BLOCK_ALIGN;
	self->header->used_bytes -= APP_BLOCK_ALIGN;
	expect_damage(_metadata, self, 2 * EVENTS, 1);
}

TEST_F(memory, full_dictionary_takes_no_more_names)
{
	struct capture *capture = capture_new();
	char text[16];

	for (int i = 0; i <= 1 << 20; i++)
		capture_add_string(capture, text, snprintf(text, sizeof(text), "%x", i));
	ASSERT_EQ(0, read_bytes(capture, self->header, self->bytes, &self->sink));
	EXPECT_EQ(0, self->annotations + self->measurements + self->waiters);
	EXPECT_EQ(CAPTURE_BLIND_APPLICATION, self->blind);
	capture_free(capture);
}

TEST_F(memory, wait_that_is_over)
{
	self->open_wait->seq++;
	ASSERT_EQ(0, read_memory(self));
	EXPECT_EQ(0, self->waiters);
	EXPECT_EQ(0, self->damaged);
}

/* A reader that waited for this clock to settle would wait for ever. */
TEST_F(memory, clock_is_ignored)
{
	self->ring->header.clock = (struct kontend_clock){ .seq = 1, .shift = 99 };
	ASSERT_EQ(0, read_memory(self));
	EXPECT_EQ(2 * EVENTS, self->annotations);
}

/* A capture that kept it could not be read again. */
TEST_F(memory, wall_clock_out_of_range)
{
	struct capture *capture = capture_new();

	self->header->wall_offset_ns = -(1LL << 61);
	ASSERT_EQ(0, read_bytes(capture, self->header, self->bytes, &self->sink));
	EXPECT_EQ(0, capture_node(capture, self->node)->wall_offset_ns);
	EXPECT_EQ(2 * EVENTS, self->annotations);
	capture_free(capture);
}

TEST_F(memory, other_version)
{
	self->header->version++;
	EXPECT_EQ(-EBADMSG, read_memory(self));
}

TEST_HARNESS_MAIN
