// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module's writer and the library's reader, through random histories of writing, reading,
 * pausing and changing readers. RANDOM_SEED chooses other histories.
 */
#include <sys/mman.h>

#include "guest/recording.h"

#define HISTORIES 24
#define STEPS 40
#define MAX_BURST 100
#define MAX_FRAMES 50
#define MAX_EVENTS (2 * STEPS * MAX_BURST)
#define LARGEST_RECORD (sizeof(struct kontend_kernel_wait_record) + 8 * KONTEND_MAX_STACK_DEPTH)
/* What padding, loss records and a record that does not fit can leave unused. */
#define SLACK (2 * LARGEST_RECORD + 3 * sizeof(struct kontend_loss_record))

/* An event's lock and size follow from how it was asked for. */
struct expected {
	uint64_t lock; /* 0 if the thread had a wait of its own about then */
	unsigned int frames;
};

struct history {
	unsigned int seed;
	bool overwrite;
	bool enabled;
	struct kontend *device;
	struct kontend_reader *reader;
	const struct kontend_ring_header *header;
	const struct kontend_ring_consumer *consumer;
	uint64_t next_seq;
	unsigned int base_frames; /* those of the system call; 0 until one is seen */
	struct expected events[MAX_EVENTS];
};

static uint64_t checked, lost;

#define HOLDS(condition) \
	((condition) ? (void)0 : errx(KSFT_FAIL, "line %d: not true: %s", __LINE__, #condition))

static unsigned int below(struct history *history, unsigned int limit)
{
	return (rand_r(&history->seed) >> 4) % limit;
}

static void write_burst(struct history *history)
{
	const struct kontend_ring_header *header = history->header;
	unsigned int count = 1 + below(history, below(history, 3) ? 8 : MAX_BURST);
	unsigned int frames = below(history, MAX_FRAMES);
	uint64_t first = header->written, dropped = header->dropped;
	uint64_t locks = PASS_THROUGH(.rounds = count, .index = frames, .extra = MAX_BURST).address;
	uint64_t written = header->written - first;

	HOLDS(history->enabled ? written >= count : !written);
	HOLDS(header->written <= MAX_EVENTS);
	for (unsigned int i = 0; written == count && i < count; i++)
		history->events[first + i] = (struct expected){ locks + 4 * i, frames };

	/* Nothing is given up while there is room. */
	if (header->dropped != dropped)
		HOLDS(header->head - history->consumer->position > header->data_bytes - SLACK);
	if (header->tail)
		HOLDS(header->head - header->tail > header->data_bytes - SLACK);
	HOLDS(history->overwrite ? !header->dropped : !header->tail);
}

static void check_record(struct history *history, const struct kontend_record *record)
{
	const struct kontend_loss_record *loss = (const void *)record;
	const struct kontend_wait_record *wait = (const void *)record;
	const struct expected *expected;

	HOLDS(record->seq == history->next_seq);
	if (record->type == KONTEND_RECORD_LOSS) {
		HOLDS(loss->reason ==
		      (history->overwrite ? KONTEND_LOSS_OVERWRITTEN : KONTEND_LOSS_DROPPED));
		history->next_seq += loss->count;
		lost += loss->count;
		return;
	}
	expected = &history->events[history->next_seq++];
	if (!expected->lock)
		return;
	history->base_frames = history->base_frames ?: wait->stack.nr_kernel - expected->frames;
	HOLDS(wait->key.lock == expected->lock);
	HOLDS(wait->stack.nr_kernel == history->base_frames + expected->frames);
	HOLDS(record->size ==
	      sizeof(struct kontend_kernel_wait_record) + 8 * wait->stack.nr_kernel);
	checked++;
}

static void read_some(struct history *history, unsigned int most)
{
	const struct kontend_record *record;
	int got = 1;

	while (most-- &&
	       (got = kontend_reader_next(history->reader, KONTEND_READER_DRAIN, &record)) > 0)
		check_record(history, record);
	HOLDS(got >= 0);
}

/* A new reader goes on where the last one stopped, or starts over if the ring overwrites. */
static void change_reader(struct history *history)
{
	kontend_reader_close(history->reader);
	MUST(kontend_reader_open(history->device, &history->reader));
	if (history->overwrite)
		history->next_seq = 0;
}

static void set_enabled(struct history *history, bool enabled)
{
	MUST(enabled ? kontend_enable(history->device) : kontend_disable(history->device));
	history->enabled = enabled;
}

static void check_accounts(struct history *history)
{
	struct kontend_accounts accounts = { .size = sizeof(accounts) };
	uint64_t written = history->header->written;

	MUST(kontend_reader_accounts(history->reader, KONTEND_ALL_CPUS, &accounts));
	HOLDS(history->header->written != written ||
	      written == accounts.read + accounts.dropped + accounts.overwritten + accounts.unread);
}

static void take_step(struct history *history)
{
	unsigned int choice = below(history, 40);

	if (choice < 22)
		write_burst(history);
	else if (choice < 36)
		read_some(history, 1 + below(history, MAX_BURST));
	else if (choice < 39 && history->enabled)
		change_reader(history);
	else
		set_enabled(history, !history->enabled);
	check_accounts(history);
}

static void run_history(unsigned int seed)
{
	static struct history history;
	struct kontend_state state = { .size = sizeof(state) };
	size_t page = getpagesize();

	history = (struct history){ .seed = seed, .overwrite = seed % 2, .enabled = true };
	history.device = START(.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_CPU_FILTER |
					(history.overwrite ? KONTEND_CONFIG_OVERWRITE : 0),
			       .ring_bytes = 8192 << below(&history, 3), .cpu_mask = { 1 },
			       .stack_depth = KONTEND_MAX_STACK_DEPTH, .nr_tids = 1,
			       .tids = { gettid() });
	MUST(kontend_get_state(history.device, &state));
	MUST(kontend_reader_open(history.device, &history.reader));
	history.header = mmap(NULL, page, PROT_READ, MAP_SHARED, kontend_fd(history.device), 0);
	history.consumer = mmap(NULL, page, PROT_READ, MAP_SHARED, kontend_fd(history.device),
				state.consumer_offset);
	HOLDS(history.header != MAP_FAILED && history.consumer != MAP_FAILED);

	for (int step = 0; step < STEPS; step++)
		take_step(&history);
	set_enabled(&history, false);
	/* The pass that is under way, and then a whole one. */
	read_some(&history, MAX_EVENTS);
	read_some(&history, MAX_EVENTS);
	HOLDS(history.next_seq == history.header->written);

	munmap((void *)history.header, page);
	munmap((void *)history.consumer, page);
	kontend_reader_close(history.reader);
	kontend_close(history.device);
}

TEST(every_event_is_read_whole_and_in_order_or_reported_lost)
{
	unsigned int seed = strtoul(getenv("RANDOM_SEED") ?: "1", NULL, 10);

	MUST(pin_thread(0, 0));
	for (unsigned int i = 0; i < HISTORIES; i++)
		run_history(seed * HISTORIES + i);
	printf("# RANDOM_SEED=%u: %lu events checked, %lu reported lost\n", seed, checked, lost);
	EXPECT_GT(checked, 1000);
	EXPECT_GT(lost, 1000);
}

TEST_HARNESS_MAIN
