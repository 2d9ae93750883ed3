// SPDX-License-Identifier: GPL-2.0-only
/* <kontend/trace.h> among threads, readers and signal handlers. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "host/trace_memory.h"
#include "kselftest_harness.h"
#include "lib/trace/internal.h"

#ifdef __SANITIZE_THREAD__
#define SCALE 1
#else
#define SCALE 10
#endif

#define NR_WORKERS 16
#define ROUNDS (2000 * SCALE)
#define RACED_EVENTS (30000 * SCALE)
#define MIN_RACED_LAPS 20
#define NR_SHORT_LIVES (400 * SCALE)
#define NR_SIGNALS (200 * SCALE)

KONTEND_TIMER_QUIET(added, "known values");
KONTEND_TIMER_QUIET(paired, "pairs");

static struct kontend_profiler *shared_profiler;
static pthread_barrier_t all_alive;

static void *count_things(void *argument)
{
	long worker = (long)argument;
	char name[16];

	kontend_time_ns();
	pthread_barrier_wait(&all_alive);
	for (int i = 0; i < ROUNDS; i++) {
		KONTEND_SCOPE("round");
		KONTEND_TIMER_BEGIN(paired);

		KONTEND_TIMER_ADD(added, worker + 1);
		KONTEND_COUNTER_ADD("sum", worker - 8);
		kontend_waits_add(KONTEND_LOCK_USER, 3);
		snprintf(name, sizeof(name), "name %d", i % 1000);
		kontend_profiler_add(shared_profiler, kontend_name(name), 1);
		KONTEND_TIMER_END(paired);
	}
	return NULL;
}

TEST(counts_are_exact)
{
	const struct app_header *memory = own_memory();
	struct kontend_accounts accounts;
	struct shard_sum waits;
	char name[16];

	ASSERT_EQ(0, kontend_profiler_new(&shared_profiler));
	pthread_barrier_init(&all_alive, NULL, NR_WORKERS);
	run_threads(NR_WORKERS, count_things);

	EXPECT_EQ(NR_WORKERS * ROUNDS, summary_of(KONTEND_TIMER_ID(paired)).count);
	EXPECT_EQ(136 * ROUNDS, summary_of(KONTEND_TIMER_ID(added)).total_ns);
	EXPECT_EQ(1, summary_of(KONTEND_TIMER_ID(added)).min_ns);
	EXPECT_EQ(NR_WORKERS, summary_of(KONTEND_TIMER_ID(added)).max_ns);
	EXPECT_EQ(-8 * ROUNDS, kontend_profiler_counter(NULL, kontend_name("sum")));
	kontend_waits_sum(KONTEND_LOCK_USER, &waits);
	EXPECT_EQ(NR_WORKERS * ROUNDS, waits.count);
	EXPECT_EQ(3 * NR_WORKERS * ROUNDS, waits.total_ns);
	for (int i = 0; i < 1000; i++) {
		snprintf(name, sizeof(name), "name %d", i);
		ASSERT_EQ(NR_WORKERS * ROUNDS / 1000,
			  kontend_profiler_counter(shared_profiler, kontend_find_name(name)));
	}
	accounts = read_rings(memory, ignore_record, NULL);
	EXPECT_EQ(2 * NR_WORKERS * ROUNDS, accounts.written);
	EXPECT_EQ(accounts.written, accounts.read + accounts.overwritten);

	/* Each thread had its own, on cache lines of their own. */
	EXPECT_EQ(2 * NR_WORKERS, count_blocks(memory, APP_BLOCK_TIMER_SHARD));
	for (struct app_block *block = NULL;
	     (block = next_block(memory, block, APP_BLOCK_TIMER_SHARD));)
		EXPECT_EQ(0, ((uintptr_t)block | block->bytes) % 64);
}

/* An event's kind, size and contents follow from its number. */
static size_t text_bytes(uint64_t number)
{
	return number % 997 ? number * 7 % 90 : KONTEND_MAX_MESSAGE_BYTES;
}

static void write_numbered(uint64_t number)
{
	char text[KONTEND_MAX_MESSAGE_BYTES];

	if (number % 3)
		kontend_log_entry(1, number, ~number);
	else
		kontend_log_message(2, memset(text, (char)number, text_bytes(number)),
				    text_bytes(number));
}

struct checks {
	uint64_t events, lost, laps, torn, last_ns;
};

static bool is_whole(const struct kontend_record *record)
{
	const struct kontend_entry_record *entry = (const void *)record;
	const struct kontend_message_record *message = (const void *)record;
	const char *text = (const char *)record + message->text_offset;

	if (record->seq % 3)
		return record->type == KONTEND_RECORD_ENTRY && entry->key == record->seq &&
		       entry->data == ~record->seq;
	if (record->type != KONTEND_RECORD_MESSAGE ||
	    message->text_bytes != text_bytes(record->seq))
		return false;
	for (size_t i = 0; i < message->text_bytes; i++)
		if (text[i] != (char)record->seq)
			return false;
	return true;
}

static void check_numbered(const struct kontend_record *record, void *data)
{
	struct checks *checks = data;

	checks->torn += record->seq != checks->events + checks->lost;
	if (record->type == KONTEND_RECORD_LOSS) {
		checks->lost += ((const struct kontend_loss_record *)record)->count;
		checks->laps++;
		return;
	}
	checks->torn += !is_whole(record) || record->time < checks->last_ns;
	checks->last_ns = record->time;
	/* Keep the reader where the writer is overwriting. */
	if (++checks->events % 256 == 0)
		sched_yield();
}

static bool stopping;

static void *write_until_stopped(void *count)
{
	uint64_t number = 0;

	while (number < RACED_EVENTS || !__atomic_load_n(&stopping, __ATOMIC_RELAXED))
		write_numbered(number++);
	*(uint64_t *)count = number;
	return NULL;
}

TEST(a_concurrent_reader_sees_no_torn_record)
{
	const struct app_header *memory;
	struct checks checks = { 0 };
	struct app_ring *block;
	struct ring ring;
	pthread_t writer;
	uint64_t written;

	setenv(APP_ENV_RING_SIZE, "64K", 1);
	memory = own_memory();
	ASSERT_EQ(0, pthread_create(&writer, NULL, write_until_stopped, &written));
	while (!(block = next_block(memory, NULL, APP_BLOCK_RING)))
		usleep(100);
	EXPECT_EQ(65536, block->header.data_bytes);
	open_ring(&ring, block);
	while (checks.laps < MIN_RACED_LAPS || checks.events < RACED_EVENTS / 30) {
		read_pass(&ring, check_numbered, &checks);
		usleep(1);
	}
	__atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);
	read_pass(&ring, check_numbered, &checks);
	EXPECT_EQ(0, checks.torn);
	EXPECT_EQ(written, checks.events + checks.lost);
}

static int check_interval(const struct kontend_interval *interval, void *data)
{
	return interval->end_ns != 2 * interval->start_ns + 1 || strcmp(interval->name, "odd") != 0;
}

static void *write_or_read_back(void *index)
{
	for (uint64_t i = 1; index && i <= RACED_EVENTS; i++) {
		KONTEND_INTERVAL("odd", i + 1, 2 * i + 2);
		KONTEND_TIMER_ADD(added, i);
		KONTEND_COUNTER_ADD("written", 1);
	}
	for (int i = 0; !index && i < 50; i++) {
		if (kontend_profiler_read_intervals(NULL, check_interval, NULL))
			abort();
		KONTEND_TIMER_MERGE(paired, added);
		kontend_profiler_reset(NULL, 1);
		kontend_set_level(i % 2);
		usleep(100);
	}
	return NULL;
}

TEST(reading_back_and_resetting_race_with_writers)
{
	setenv(APP_ENV_RING_SIZE, "64K", 1);
	kontend_profiler_reset(NULL, 1);
	run_threads(3, write_or_read_back);
	EXPECT_EQ(2 * RACED_EVENTS, summary_of(KONTEND_TIMER_ID(added)).count);
}

static pthread_key_t late_key;

static void log_tid(void *unused)
{
	kontend_log_entry(1, gettid(), 0);
	KONTEND_TIMER_ADD(added, 1);
}

static void *live_briefly(void *unused)
{
	char name[16];

	log_tid(NULL);
	snprintf(name, sizeof(name), "w%d", gettid());
	pthread_setname_np(pthread_self(), name);
	pthread_setspecific(late_key, &late_key);
	return NULL;
}

static void check_owner(const struct kontend_record *record, void *strangers)
{
	*(int *)strangers += ((const struct kontend_entry_record *)record)->key != record->tid;
}

static int count_named_threads(const struct app_header *memory)
{
	struct app_threads *block = NULL;
	char name[16];
	int count = 0;

	while ((block = next_block(memory, block, APP_BLOCK_THREADS))) {
		size_t room = (block->block.bytes - sizeof(*block)) / sizeof(*block->threads);

		for (size_t i = 0; i < room; i++) {
			snprintf(name, sizeof(name), "w%u", block->threads[i].tid);
			count += !strcmp(name, block->threads[i].comm);
		}
	}
	return count;
}

/* Each also writes from a destructor that runs after the library's. */
TEST(short_lived_threads_reuse_memory)
{
	const struct app_header *memory = own_memory();
	int strangers = 0;

	pthread_key_create(&late_key, log_tid);
	for (int i = 0; i < NR_SHORT_LIVES / 4; i++)
		run_threads(4, live_briefly);
	EXPECT_EQ(2 * NR_SHORT_LIVES, read_rings(memory, check_owner, &strangers).read);
	EXPECT_EQ(0, strangers);
	EXPECT_EQ(2 * NR_SHORT_LIVES, summary_of(KONTEND_TIMER_ID(added)).count);
	EXPECT_EQ(NR_SHORT_LIVES, count_named_threads(memory));
	/* A joined thread lingers in the kernel for a moment, and a ring may be outgrown. */
	EXPECT_LE(count_blocks(memory, APP_BLOCK_RING), 2 * 64);
	EXPECT_LE(count_blocks(memory, APP_BLOCK_TIMER_SHARD), 64);
}

#define NR_CRAMPED_INTERVALS 200

static void *write_intervals(void *unused)
{
	static const char longest[KONTEND_MAX_MESSAGE_BYTES];

	for (uint64_t i = 1; i <= NR_CRAMPED_INTERVALS; i++)
		KONTEND_INTERVAL("odd", i + 1, 2 * i + 2);
	kontend_log_message(0, longest, sizeof(longest));
	pthread_barrier_wait(&all_alive);
	return NULL;
}

static int count_interval(const struct kontend_interval *interval, void *count)
{
	++*(uint64_t *)count;
	return check_interval(interval, NULL);
}

/* Each outgrows its first ring, and there are larger ones for only half of them. */
TEST(threads_beyond_the_budget_share_rings)
{
	const struct app_header *memory = own_memory();
	uint64_t count = 0;

	kontend_profiler_reset(NULL, 1);
	pthread_barrier_init(&all_alive, NULL, MAX_TEST_THREADS);
	run_threads(MAX_TEST_THREADS, write_intervals);
	EXPECT_LT(memory->used_bytes, 8 << 20);
	EXPECT_EQ(MAX_TEST_THREADS * (NR_CRAMPED_INTERVALS + 1),
		  count_written(memory) + memory->drops.events);
	EXPECT_EQ(0, kontend_profiler_read_intervals(NULL, count_interval, &count));
	EXPECT_EQ(MAX_TEST_THREADS * NR_CRAMPED_INTERVALS, count + kontend_profiler_dropped(NULL));
	EXPECT_GT(count, MAX_TEST_THREADS * NR_CRAMPED_INTERVALS / 2);
}

static void *only_wait(void *unused)
{
	kontend_waits_add(KONTEND_LOCK_PTHREAD_MUTEX, 1);
	KONTEND_TIMER_ADD(added, 1);
	return NULL;
}

TEST(timers_and_totals_need_no_ring)
{
	run_threads(4, only_wait);
	EXPECT_EQ(0, count_blocks(own_memory(), APP_BLOCK_RING));
	EXPECT_GE(count_blocks(own_memory(), APP_BLOCK_WAIT_SHARD), 1);
}

static atomic_int nr_handled;

static void write_pair(uint64_t key)
{
	KONTEND_TIMER_BEGIN(paired);
	kontend_log_entry(1, key, ~key);
	KONTEND_TIMER_ADD(added, 5);
	KONTEND_TIMER_END(paired);
}

static void handle(int number)
{
	char name[] = { 'a' + nr_handled % 26, 'a' + nr_handled / 26 % 26, 0 };

	write_pair(kontend_name(name));
	nr_handled++;
}

static void check_pair(const struct kontend_record *record, void *torn)
{
	const struct kontend_entry_record *entry = (const void *)record;

	if (record->type != KONTEND_RECORD_LOSS)
		*(int *)torn += record->type != KONTEND_RECORD_ENTRY || entry->data != ~entry->key;
}

TEST(signal_handlers_interrupt_writes)
{
	const struct itimerspec often = { { 0, 50000 }, { 0, 1 } };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	uint64_t count = 0, start_ns = kontend_time_ns();
	timer_t timer;
	int torn = 0;

	setenv(APP_ENV_RING_SIZE, "1M", 1);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	timer_settime(timer, 0, &often, NULL);
	while (nr_handled < NR_SIGNALS)
		write_pair(count++);
	signal(SIGUSR1, SIG_IGN);
	count += nr_handled;

	EXPECT_EQ(count, read_rings(own_memory(), check_pair, &torn).written);
	EXPECT_EQ(0, torn);
	EXPECT_EQ(0, own_memory()->drops.events);
	EXPECT_EQ(5 * count, summary_of(KONTEND_TIMER_ID(added)).total_ns);
	EXPECT_EQ(count, summary_of(KONTEND_TIMER_ID(paired)).count);
	EXPECT_LE(summary_of(KONTEND_TIMER_ID(paired)).max_ns, kontend_time_ns() - start_ns);
#ifndef __SANITIZE_THREAD__ /* which holds signals back until it is convenient */
	EXPECT_EQ(2, count_blocks(own_memory(), APP_BLOCK_RING));
#endif
}

TEST_HARNESS_MAIN
