// SPDX-License-Identifier: GPL-2.0-only
/* The library's side of the ring protocol, against a writer that follows <linux/kontend_ring.h>. */
#include <pthread.h>
#include <sched.h>

#include "kselftest_harness.h"
#include "ring/ring.h"

#define DATA_BYTES 4096
#define RACED_EVENTS 2000000

struct shared {
	struct kontend_ring_header header;
	char data[DATA_BYTES];
};

FIXTURE(ring)
{
	struct shared shared;
	struct kontend_ring_consumer consumer;
	struct ring ring;
	uint64_t events, lost, faults;
};

/* An event's size and contents follow from its sequence number. */
static size_t event_size(uint64_t seq)
{
	return sizeof(struct kontend_record) + 8 * (seq * 7 % 23);
}

static void append(struct shared *shared, unsigned int type, size_t size, uint64_t seq)
{
	struct kontend_ring_header *header = &shared->header;
	struct kontend_record *record = (void *)(shared->data + header->head % DATA_BYTES);
	uint64_t tail = header->tail;

	while (header->head + size - tail > DATA_BYTES && (header->flags & KONTEND_RING_OVERWRITE))
		tail += ((struct kontend_record *)(shared->data + tail % DATA_BYTES))->size;
	__atomic_store_n(&header->tail, tail, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE); /* C */
	memset(record, (unsigned char)seq, size);
	record->type = type;
	record->size = size;
	if (type != KONTEND_RECORD_PAD) {
		record->seq = seq;
		record->time = seq;
	}
	__atomic_store_n(&header->head, header->head + size, __ATOMIC_RELEASE); /* B */
}

static void write_events(struct shared *shared, uint64_t count)
{
	while (count--) {
		uint64_t seq = shared->header.written++;
		size_t room = DATA_BYTES - shared->header.head % DATA_BYTES;

		if (room < event_size(seq))
			append(shared, KONTEND_RECORD_PAD, room, 0);
		append(shared, KONTEND_RECORD_WAIT, event_size(seq), seq);
	}
}

static bool is_whole(const struct kontend_record *record)
{
	for (size_t i = sizeof(*record); i < record->size; i++)
		if (((const unsigned char *)record)[i] != (unsigned char)record->seq)
			return false;
	return record->size == event_size(record->seq) && record->time == record->seq;
}

/* Read up to @limit records. Each must be whole, and come just where the last one ended. */
static int read_pass(FIXTURE_DATA(ring) * self, uint64_t limit)
{
	int err = kontend_ring_begin_sweep(&self->ring);

	for (; !err && self->ring.front && limit; limit--) {
		const struct kontend_record *record = self->ring.front;

		self->faults += record->seq != self->events + self->lost;
		if (record->type == KONTEND_RECORD_LOSS) {
			self->lost += ((const struct kontend_loss_record *)record)->count;
		} else {
			self->faults += !is_whole(record);
			self->events++;
		}
		kontend_ring_consume(&self->ring);
		err = kontend_ring_refill(&self->ring);
	}
	return err;
}

static int open_ring(FIXTURE_DATA(ring) * self, uint32_t flags)
{
	self->shared.header.flags = flags;
	kontend_ring_destroy(&self->ring);
	return kontend_ring_init(&self->ring, &self->shared, sizeof(self->shared), &self->consumer);
}

static struct kontend_accounts accounts_of(const struct ring *ring)
{
	struct kontend_accounts accounts = { 0 };

	kontend_ring_add_accounts(ring, &accounts);
	return accounts;
}

FIXTURE_SETUP(ring)
{
	self->shared.header = (struct kontend_ring_header){
		.data_offset = offsetof(struct shared, data),
		.data_bytes = DATA_BYTES,
		.clock.mult = 1,
	};
	ASSERT_EQ(0, open_ring(self, KONTEND_RING_OVERWRITE));
}

FIXTURE_TEARDOWN(ring)
{
	kontend_ring_destroy(&self->ring);
}

static void *race(void *shared)
{
	for (int i = 0; i < RACED_EVENTS / 1000; i++) {
		write_events(shared, 1000);
		sched_yield();
	}
	return NULL;
}

TEST_F(ring, overtaken_reader_sees_no_torn_record)
{
	pthread_t writer;

	ASSERT_EQ(0, pthread_create(&writer, NULL, race, &self->shared));
	while (pthread_tryjoin_np(writer, NULL)) {
		ASSERT_EQ(0, read_pass(self, UINT64_MAX));
		sched_yield();
	}
	ASSERT_EQ(0, read_pass(self, UINT64_MAX));
	EXPECT_EQ(0, self->faults);
	EXPECT_EQ(RACED_EVENTS, self->events + self->lost);
	EXPECT_EQ(self->events, accounts_of(&self->ring).read);
	EXPECT_EQ(self->lost, accounts_of(&self->ring).overwritten);
}

TEST_F(ring, stalled_reader_is_told_what_it_lost)
{
	struct kontend_accounts before;

	write_events(&self->shared, 10);
	ASSERT_EQ(0, read_pass(self, 4));
	write_events(&self->shared, 990);
	before = accounts_of(&self->ring);
	ASSERT_EQ(0, read_pass(self, UINT64_MAX));
	EXPECT_EQ(0, self->faults);
	EXPECT_EQ(1000, self->events + self->lost);
	EXPECT_EQ(4, before.read);
	EXPECT_EQ(self->events - 4, before.unread);
	EXPECT_EQ(self->lost, before.overwritten);
}

TEST_F(ring, second_reader_goes_on_where_the_first_stopped)
{
	ASSERT_EQ(0, open_ring(self, 0));
	write_events(&self->shared, 20);
	ASSERT_EQ(0, read_pass(self, 5));
	ASSERT_EQ(0, open_ring(self, 0));
	EXPECT_EQ(5, accounts_of(&self->ring).read);
	EXPECT_EQ(15, accounts_of(&self->ring).unread);
	ASSERT_EQ(0, read_pass(self, UINT64_MAX));
	EXPECT_EQ(0, self->faults);
	EXPECT_EQ(20, self->events);
	EXPECT_EQ(0, self->lost);
}

TEST_F(ring, times_convert_on_both_sides_of_the_base)
{
	struct kontend_record *record = (void *)self->shared.data;

	/* Three quarters of a nanosecond a tick: these products need more than 64 bits. */
	self->shared.header.clock = (struct kontend_clock){
		.mult = 3U << 30,
		.shift = 32,
		.base_ticks = 8000000000000,
		.base_ns = 5000000000000,
	};
	write_events(&self->shared, 1);
	record->time = 12000000000004;
	ASSERT_EQ(0, kontend_ring_begin_sweep(&self->ring));
	EXPECT_EQ(8000000000003, self->ring.front->time);
	record->time = 4000000000000;
	ASSERT_EQ(0, kontend_ring_begin_sweep(&self->ring));
	EXPECT_EQ(2000000000000, self->ring.front->time);
}

TEST_F(ring, impossible_sizes_are_refused)
{
	static const uint16_t sizes[] = { 0, 8, 36, 64, KONTEND_MAX_RECORD_BYTES };
	struct kontend_record *record = (void *)self->shared.data;

	write_events(&self->shared, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		record->size = sizes[i];
		EXPECT_EQ(-EBADMSG, kontend_ring_begin_sweep(&self->ring));
	}
}

/* Every lap of it parses, so only its distance from the head shows that something is wrong. */
TEST_F(ring, a_head_more_than_a_lap_ahead_is_refused)
{
	static const uint32_t modes[] = { 0, KONTEND_RING_OVERWRITE };

	append(&self->shared, KONTEND_RECORD_PAD, DATA_BYTES, 0);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct kontend_accounts accounts = { 0 };

		self->consumer.position = 0;
		ASSERT_EQ(0, open_ring(self, modes[i]));
		self->shared.header.head = 2ULL * DATA_BYTES;
		EXPECT_EQ(-EBADMSG, kontend_ring_add_accounts(&self->ring, &accounts));
		EXPECT_EQ(-EBADMSG, kontend_ring_begin_sweep(&self->ring));
		self->shared.header.head = DATA_BYTES;
		EXPECT_EQ(0, kontend_ring_begin_sweep(&self->ring));
		kontend_ring_release(&self->ring);
	}
}

TEST_HARNESS_MAIN
