// SPDX-License-Identifier: GPL-2.0-only
/* Inferred holders and deadlocks, from made-up waits: what may be claimed and what not. */
#include "stages/infer_holder.h"
#include "analysis/wait_graph.h"
#include "kselftest_harness.h"

#define NR_THREADS 4

static struct capture *capture;
/* What comes out of the inference, by holder; 0 is nobody. */
static uint32_t event_holder;
static uint64_t row_count[NR_THREADS], row_wait_ns[NR_THREADS];

static uint32_t thread(uint32_t tid)
{
	return tid ? capture_add_task(capture, &(struct capture_task){ .tid = tid }) : 0;
}

static uint32_t site(uint8_t type, uint64_t address, uint32_t waiter, uint32_t holder)
{
	const struct capture_site entry = {
		.lock = capture_add_lock(capture, &(struct capture_lock){ .address = address }),
		.waiter = thread(waiter),
		.holder = thread(holder),
		.type = type,
	};

	return capture_add_site(capture, &entry);
}

static uint32_t inferred_holder(uint32_t id)
{
	const struct capture_site *entry = capture_site(capture, id);

	if (entry->holder_state != CAPTURE_HOLDER_INFERRED)
		return 0;
	return capture_task(capture, entry->holder)->tid;
}

static int take_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	event_holder = inferred_holder(wait->site);
	return 0;
}

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	uint64_t counted = 0;

	for (uint32_t i = 0; i < row->stats.histogram.nr; i++)
		counted += row->stats.histogram.counts[i];
	if (counted != row->stats.count ||
	    row->stats.min_ns * row->stats.count > row->stats.wait_ns ||
	    row->stats.max_ns * row->stats.count < row->stats.wait_ns)
		return -EDOM;
	row_count[inferred_holder(row->site)] += row->stats.count;
	row_wait_ns[inferred_holder(row->site)] += row->stats.wait_ns;
	return 0;
}

FIXTURE(holders)
{
	struct capture_sink *inference;
};

FIXTURE_SETUP(holders)
{
	static struct capture_sink sink = { .wait = take_event, .row = take_row };

	capture = capture_new();
	self->inference = infer_holder_new(capture, &sink);
}

FIXTURE_TEARDOWN(holders)
{
	infer_holder_free(self->inference);
	capture_free(capture);
}

/* Thread @tid, on the CPU of that number, gets a spinlock. Returns its inferred holder. */
static uint32_t win(struct capture_sink *sink, uint64_t address, uint32_t tid, uint64_t time_us,
		    uint64_t wait_us)
{
	const struct capture_wait wait = {
		.site = site(KONTEND_LOCK_SPINLOCK, address, tid, 0),
		.cpu = tid,
		.time_ns = time_us * 1000,
		.wait_ns = wait_us * 1000,
		.spin_ns = wait_us * 1000,
	};

	sink->wait(sink, &wait);
	return event_holder;
}

TEST_F(holders, previous_acquirer)
{
	struct capture_sink *sink = self->inference;

	EXPECT_EQ(0, win(sink, 0x10, 1, 100, 50));
	EXPECT_EQ(0, win(sink, 0x20, 3, 110, 50)); /* another lock */
	EXPECT_EQ(1, win(sink, 0x10, 2, 120, 50));
	EXPECT_EQ(0, win(sink, 0x10, 2, 130, 5)); /* not behind itself */
	EXPECT_EQ(0, win(sink, 0x10, 1, 900, 50)); /* too long ago */
	EXPECT_EQ(1, win(sink, 0x10, 2, 910, 50));
	sink->loss(sink, &(struct capture_loss){ .count = 1 });
	EXPECT_EQ(0, win(sink, 0x10, 3, 920, 50));
}

TEST_F(holders, rows_keep_their_sums)
{
	uint64_t buckets[KONTEND_NR_BUCKETS] = { 0 };
	struct capture_sink *sink = self->inference;
	const struct capture_row row = {
		.site = site(KONTEND_LOCK_SPINLOCK, 0x10, 2, 0),
		.cpu = 2,
		.stats.count = 2,
		.stats.wait_ns = 57000,
		.stats.spin_ns = 57000,
		.stats.min_ns = 7000,
		.stats.max_ns = 50000,
		.stats.histogram = { .counts = buckets, .nr = KONTEND_NR_BUCKETS },
	};

	buckets[kontend_bucket(7000)] = 1;
	buckets[kontend_bucket(50000)] = 1;
	win(sink, 0x10, 1, 100, 50);
	ASSERT_EQ(1, win(sink, 0x10, 2, 120, 50));
	/* The row did not count this one. */
	win(sink, 0x10, 3, 200, 50);
	ASSERT_EQ(3, win(sink, 0x10, 2, 210, 20));

	ASSERT_EQ(0, sink->row(sink, &row));
	EXPECT_TRUE(row_count[1] == 1 && row_wait_ns[1] == 50000);
	EXPECT_TRUE(row_count[0] == 1 && row_wait_ns[0] == 7000);
	EXPECT_EQ(0, row_count[3]);
}

static uint32_t threads_of_each;

static uint32_t count_threads(uint32_t pid)
{
	return threads_of_each;
}

/* Thread n + 1 waits behind @holders[n], or for nothing if that is 0. */
static bool scan(struct wait_graph *graph, const uint32_t holders[3], uint64_t second_wait_id)
{
	wait_graph_init(graph, capture, count_threads);
	for (uint32_t tid = 1; tid <= 3; tid++) {
		const struct capture_waiter waiter = {
			.site = site(KONTEND_LOCK_MUTEX, tid, tid, holders[tid - 1]),
			.wait_id = tid == 2 ? second_wait_id : tid,
		};

		if (holders[tid - 1])
			graph->sink.waiter(&graph->sink, &waiter);
	}
	return wait_graph_link(graph);
}

/* How many threads are deadlocked, if the first scan had 1 and 2 in a cycle, and 3 behind 1. */
static int deadlocked(const uint32_t holders[3], uint64_t second_wait_id)
{
	struct wait_graph first, second;
	int count = scan(&first, (uint32_t[]){ 2, 1, 1 }, 2) ? 0 : -1;

	scan(&second, holders, second_wait_id);
	wait_graph_confirm(&second, &first);
	for (size_t i = 0; i < second.count; i++)
		count += second.nodes[i].deadlocked;
	wait_graph_destroy(&first);
	wait_graph_destroy(&second);
	return count;
}

TEST_F(holders, deadlock_needs_two_scans)
{
	EXPECT_EQ(2, deadlocked((uint32_t[]){ 2, 1, 1 }, 2));
	EXPECT_EQ(0, deadlocked((uint32_t[]){ 2, 1, 1 }, 9)); /* a new wait */
	EXPECT_EQ(0, deadlocked((uint32_t[]){ 2, 3, 1 }, 2)); /* a new holder */
	EXPECT_EQ(0, deadlocked((uint32_t[]){ 2, 0, 1 }, 2));
}

/* A thread's process is its id rounded down to ten. A holder with such an id is that process. */
struct edge {
	uint32_t waiter;
	uint32_t lock;
	uint32_t holder;
};

static uint32_t member(uint32_t tid)
{
	return capture_add_task(capture,
				&(struct capture_task){ .tid = tid, .pid = tid / 10 * 10 });
}

static void scan_edges(struct wait_graph *graph, const struct edge *edge)
{
	wait_graph_init(graph, capture, count_threads);
	for (; edge->waiter; edge++) {
		const struct capture_site entry = {
			.lock = capture_add_lock(capture, &(struct capture_lock){ edge->lock }),
			.waiter = member(edge->waiter),
			.holder = member(edge->holder),
			.holder_state = edge->holder % 10 ? KONTEND_HOLDER_LOCK_WAIT :
							    KONTEND_HOLDER_PROCESS,
		};

		sink_waiter(&graph->sink,
			    &(struct capture_waiter){ .site = capture_add_site(capture, &entry) });
	}
	wait_graph_link(graph);
}

/* Ten for each thread in a deadlock, and one for each in a possible one. */
static int verdict(const struct edge *edges, uint32_t nr_threads)
{
	struct wait_graph first, second;
	int sum = 0;

	threads_of_each = nr_threads;
	scan_edges(&first, edges);
	scan_edges(&second, edges);
	wait_graph_confirm(&second, &first);
	for (size_t i = 0; i < second.count; i++)
		sum += second.nodes[i].deadlocked ? 10 : second.nodes[i].lasts;
	wait_graph_destroy(&first);
	wait_graph_destroy(&second);
	return sum;
}

TEST_F(holders, a_process_is_stuck_only_if_all_its_threads_are)
{
	const struct edge across[] = { { 11, 1, 20 }, { 22, 2, 10 }, { 0 } };
	const struct edge all[] = {
		{ 11, 1, 20 }, { 12, 3, 11 }, { 21, 4, 22 }, { 22, 2, 11 }, { 0 }
	};
	const struct edge way_out[] = { { 11, 1, 20 }, { 21, 4, 31 }, { 22, 2, 11 }, { 0 } };
	const struct edge no_cycle[] = { { 11, 1, 20 }, { 20, 2, 31 }, { 0 } };
	const struct edge own_file[] = { { 11, 1, 10 }, { 12, 1, 10 }, { 0 } };

	EXPECT_EQ(2, verdict(across, 2));
	EXPECT_EQ(2, verdict(across, 0));
	EXPECT_LE(20, verdict(all, 2));
	EXPECT_EQ(0, verdict(all, 2) % 10);
	EXPECT_GT(10, verdict(all, 3));
	EXPECT_EQ(2, verdict(way_out, 2));
	EXPECT_EQ(0, verdict(no_cycle, 2));
	EXPECT_EQ(0, verdict(own_file, 3));
	EXPECT_LE(10, verdict(own_file, 2));
}

TEST_HARNESS_MAIN
