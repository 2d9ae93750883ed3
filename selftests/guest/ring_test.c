// SPDX-License-Identifier: GPL-2.0-only
/* The rings: their accounts, their records, their mappings and their wake-ups. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

#include "guest/recording.h"

#define EVENTS KONTEND_CONFIG_EVENTS
#define SPINLOCKS (1 << KONTEND_LOCK_SPINLOCK)
#define RING_BYTES (64 << 10)

/* clang-format off */
FIXTURE(ring) {
	struct kontend *device;
	struct kontend_reader *reader;
};

FIXTURE_VARIANT(ring) {
	uint32_t mode;
};

FIXTURE_VARIANT_ADD(ring, drop_newest) { 0 };
FIXTURE_VARIANT_ADD(ring, overwrite_oldest) { KONTEND_CONFIG_OVERWRITE };
/* clang-format on */

FIXTURE_SETUP(ring)
{
	self->device = START(.flags = EVENTS | KONTEND_CONFIG_STATS | KONTEND_CONFIG_CPU_FILTER |
				      variant->mode,
			     .cpu_mask = { 1 << 1 }, .ring_bytes = RING_BYTES,
			     .type_mask = SPINLOCKS);
	MUST(kontend_reader_open(self->device, &self->reader));
}

FIXTURE_TEARDOWN(ring)
{
	kontend_reader_close(self->reader);
	kontend_close(self->device);
}

struct stream {
	uint64_t next_seq, time, events, lost, faults;
	uint64_t contexts[KONTEND_CONTEXT_NMI + 1];
};

/* Would a record made from two show? Its parts must agree with each other. */
static bool is_whole(const struct kontend_wait_record *wait)
{
	const uint64_t *frames = kontend_stack_frames(&wait->header, &wait->stack);

	if (wait->header.size !=
		    sizeof(struct kontend_kernel_wait_record) + 8 * wait->stack.nr_kernel ||
	    wait->header.tid != wait->key.waiter.tid || wait->header.context != wait->key.context ||
	    wait->spin_ns != wait->wait_ns || wait->header.cpu != 1 || !wait->stack.nr_kernel)
		return false;
	for (int i = 0; i < wait->stack.nr_kernel; i++) {
		if (frames[i] < (ON_X86 ? ~0ULL << 32 : ~0ULL << 48))
			return false;
	}
	return true;
}

/* One pass. Every sequence number must turn up, in an event or in a loss. */
static void read_stream(struct kontend_reader *reader, struct stream *stream)
{
	const struct kontend_record *record;
	int got;

	while ((got = kontend_reader_next(reader, KONTEND_READER_DRAIN, &record)) > 0) {
		stream->faults += record->seq != stream->next_seq || record->time < stream->time;
		stream->time = record->time;
		if (record->type == KONTEND_RECORD_LOSS) {
			stream->lost += ((const struct kontend_loss_record *)record)->count;
		} else {
			stream->faults += !is_whole((const void *)record);
			stream->contexts[record->context]++;
			stream->events++;
		}
		stream->next_seq = stream->events + stream->lost;
	}
	MUST(got);
}

static struct kontend_accounts accounts_of(struct kontend_reader *reader)
{
	struct kontend_accounts accounts = { .size = sizeof(accounts) };

	MUST(kontend_reader_accounts(reader, KONTEND_ALL_CPUS, &accounts));
	return accounts;
}

/* Stop, and hold the accounts against the stream and the statistics, before and after draining. */
static void expect_balance(struct __test_metadata *_metadata, FIXTURE_DATA(ring) * self,
			   struct stream *stream, bool overwrites)
{
	struct kontend_accounts stalled, drained;
	struct sum sum;

	MUST(kontend_disable(self->device));
	stalled = accounts_of(self->reader);
	read_stream(self->reader, stream);
	drained = accounts_of(self->reader);
	sum = SUM(self->device);

	printf("# %lu written = %lu read + %lu dropped + %lu overwritten + %lu unread\n",
	       stalled.written, stalled.read, stalled.dropped, stalled.overwritten, stalled.unread);
	EXPECT_EQ(stalled.written, sum.count + sum.stats.dropped_count);
	EXPECT_EQ(stalled.written,
		  stalled.read + stalled.dropped + stalled.overwritten + stalled.unread);
	EXPECT_EQ(drained.read, stalled.read + stalled.unread);
	EXPECT_EQ(drained.unread, 0);
	EXPECT_EQ(stream->events, drained.read);
	EXPECT_GT(stream->lost, 0);
	EXPECT_EQ(stream->lost, overwrites ? drained.overwritten : drained.dropped);
	EXPECT_EQ(stream->events + stream->lost, stalled.written);
	EXPECT_EQ(stream->faults, 0);
}

TEST_F(ring, balances_with_a_stalled_reader)
{
	struct stream stream = {};

	MUST(pin_thread(0, 1));
	PASS_THROUGH(.rounds = 5000);
	read_stream(self->reader, &stream);
	PASS_THROUGH(.rounds = 5000, .index = 3);
	expect_balance(_metadata, self, &stream, variant->mode);
}

/* The reader races the writers all along, with pauses long enough to be lapped. */
TEST_F(ring, balances_with_writers_in_nested_contexts)
{
	struct actor storm = { FIXTURE_STORM, { .hold_us = 1500000 }, "storm", 1 };
	struct stream stream = {};

	MUST(pin_thread(0, 0));
	MUST(actor_start(&storm));
	for (int pass = 0; pthread_tryjoin_np(storm.thread, NULL); pass++) {
		read_stream(self->reader, &stream);
		/* Slow writers need longer pauses. */
		if (!stream.lost)
			usleep(20000 << (pass < 5 ? pass : 5));
		else if (pass % 50 == 0)
			usleep(20000);
	}
	MUST(storm.err);
	expect_balance(_metadata, self, &stream, variant->mode);
	for (int context = 0; context <= KONTEND_CONTEXT_NMI; context++)
		EXPECT_EQ(stream.contexts[context] > 0, storm_reaches(context));
}

TEST_F(ring, keeps_the_right_end_when_full)
{
	const struct kontend_record *record;
	uint64_t locks, lowest = ~0ULL, highest = 0;

	MUST(pin_thread(0, 1));
	locks = PASS_THROUGH(.rounds = 5000, .extra = 5000).address;
	MUST(kontend_disable(self->device));
	while (kontend_reader_next(self->reader, KONTEND_READER_DRAIN, &record) > 0) {
		uint64_t index =
			(((const struct kontend_wait_record *)record)->key.lock - locks) / 4;

		if (record->type == KONTEND_RECORD_WAIT && index < 5000) {
			lowest = index < lowest ? index : lowest;
			highest = index > highest ? index : highest;
		}
	}
	EXPECT_EQ(lowest == 0, !variant->mode);
	EXPECT_EQ(highest == 4999, !!variant->mode);
}

TEST_F(ring, times_are_monotonic_nanoseconds)
{
	const struct kontend_record *record;
	uint64_t before, after, lock, time = 0;

	MUST(pin_thread(0, 1));
	/* Past the first refresh of the conversion. */
	usleep(1200000);
	before = monotonic_ns();
	lock = PASS_THROUGH(.rounds = 1).address;
	after = monotonic_ns();
	while (kontend_reader_next(self->reader, KONTEND_READER_DRAIN, &record) > 0) {
		if (((const struct kontend_wait_record *)record)->key.lock == lock)
			time = record->time;
	}
	EXPECT_GE(time, before);
	EXPECT_LE(time, after);
}

static struct kontend_state state_of(struct kontend *device)
{
	struct kontend_state state = { .size = sizeof(state) };

	MUST(kontend_get_state(device, &state));
	return state;
}

static int map_error(struct kontend *device, size_t bytes, int protection, int flags, off_t offset)
{
	return mmap(NULL, bytes, protection, flags, kontend_fd(device), offset) == MAP_FAILED ?
		       errno :
		       0;
}

TEST_F(ring, data_stays_read_only)
{
	struct kontend_state state = state_of(self->device);
	size_t bytes = state.ring_map_bytes, page = getpagesize();
	int writable = PROT_READ | PROT_WRITE, memory = open("/proc/self/mem", O_RDWR);
	char *ring = mmap(NULL, bytes, PROT_READ, MAP_SHARED, kontend_fd(self->device),
			  state.ring_stride);

	ASSERT_NE(ring, MAP_FAILED);
	EXPECT_EQ(mprotect(ring, bytes, writable), -1);
	EXPECT_EQ(mprotect(ring + page, page, writable), -1);
	EXPECT_EQ(pwrite(memory, "x", 1, (off_t)ring + page), -1);
	EXPECT_EQ(map_error(self->device, bytes, writable, MAP_SHARED, state.ring_stride), EPERM);
	EXPECT_EQ(map_error(self->device, bytes, writable, MAP_PRIVATE, state.ring_stride), EINVAL);
	/* Not by way of the consumer's page, nor past the ring's end, nor of another CPU. */
	EXPECT_EQ(map_error(self->device, 2 * page, writable, MAP_SHARED,
			    state.ring_stride + state.consumer_offset),
		  EINVAL);
	EXPECT_EQ(map_error(self->device, bytes + page, PROT_READ, MAP_SHARED, state.ring_stride),
		  EINVAL);
	EXPECT_EQ(map_error(self->device, bytes, PROT_READ, MAP_SHARED, 0), ENXIO);
	EXPECT_EQ(map_error(self->device, bytes, PROT_READ, MAP_SHARED, 9999 * state.ring_stride),
		  ENXIO);
	munmap(ring, bytes);
	close(memory);
}

TEST_F(ring, a_scribbled_position_harms_only_its_reader)
{
	static const uint64_t positions[] = { ~0ULL, 1ULL << 63, 12345, 0, 3 };
	struct kontend_state state = state_of(self->device);
	struct kontend_ring_consumer *consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
						      MAP_SHARED, kontend_fd(self->device),
						      state.ring_stride + state.consumer_offset);
	const struct kontend_ring_header *header = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
							kontend_fd(self->device),
							state.ring_stride);
	struct sum sum;

	ASSERT_NE(consumer, MAP_FAILED);
	ASSERT_NE(header, MAP_FAILED);
	MUST(pin_thread(0, 1));
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++) {
		consumer->position = positions[i];
		PASS_THROUGH(.rounds = 1000);
	}
	MUST(kontend_disable(self->device));
	sum = SUM(self->device);
	EXPECT_GE(sum.count, 5000);
	/* Not through the reader, whose records the writer was free to overwrite. */
	EXPECT_EQ(header->written, sum.count);
}

TEST_F(ring, wakes_its_reader_only_for_a_batch)
{
	struct pollfd readable = { kontend_fd(self->device), POLLIN };
	struct actor passer = { FIXTURE_PASS, { .rounds = 200 }, "passer", 1 };

	MUST(pin_thread(0, 1));
	PASS_THROUGH(.rounds = 5);
	EXPECT_EQ(poll(&readable, 1, 0), 0);

	/* It cannot run until this thread sleeps, so only a wake-up can end the poll. */
	MUST(-pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }));
	MUST(actor_start(&passer));
	EXPECT_EQ(poll(&readable, 1, -1), 1);
	MUST(actor_join(&passer));
}

/* The mark counts from the reader's position, wherever the last wake-up fell. */
TEST(a_reader_that_drained_late_is_woken_on_time)
{
	struct kontend *device = START(.flags = EVENTS, .ring_bytes = RING_BYTES, .nr_tids = 1,
				       .tids = { gettid() }, .stack_depth = 1);
	int batch = RING_BYTES / 4 / (sizeof(struct kontend_wait_record) + 8) + 1;
	struct epoll_event event = { EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);
	struct kontend_reader *reader;
	struct stream stream = {};

	MUST(pin_thread(0, 1));
	MUST(kontend_reader_open(device, &reader));
	ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, kontend_fd(device), &event), 0);
	for (int round = 0; round < 3; round++) {
		PASS_THROUGH(.rounds = batch);
		/* Edge-triggered, so that only a wake-up since the last wait can make it ready. */
		EXPECT_EQ(epoll_wait(epoll, &event, 1, 1000), 1);
		PASS_THROUGH(.rounds = batch / 2);
		read_stream(reader, &stream);
		EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), 0);
	}
	kontend_reader_close(reader);
	kontend_close(device);
}

TEST(a_mapping_keeps_the_recorder_until_it_goes)
{
	struct kontend *device = START(.flags = EVENTS);
	size_t bytes = state_of(device).ring_map_bytes;
	struct kontend_ring_header *header =
		mmap(NULL, bytes, PROT_READ, MAP_SHARED, kontend_fd(device), 0);

	ASSERT_NE(header, MAP_FAILED);
	kontend_close(device);
	MUST(pin_thread(0, 0));
	PASS_THROUGH(.rounds = 100);
	EXPECT_GE(header->written, 100);
	EXPECT_EQ(module_info().nr_recorders, 1);
	munmap(header, bytes);
	EXPECT_EQ(module_info().nr_recorders, 0);
}

TEST_HARNESS_MAIN
