// SPDX-License-Identifier: GPL-2.0-only
/*
 * Times the module's own stack walk, tables and ring on this processor, each beside what the C
 * library has for that job. Every result is checked, since a path that failed would look fast.
 */
#include <err.h>
#include <execinfo.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <time.h>

#include "describe/frame_cache.h"
#include "describe/frame_hash.h"
#include "made_up_stacks.h"
#include "recorder/add_wait.h"
#include "sleeper_table.h"

#define SITES 256
#define TABLE_BYTES (2 << 20)
#define RING_BYTES (2 << 20)
#define WARM_CALLS 20000
#define ROUNDS 15
#define COLD_CALLS 501
/* Writing this much empties a core's own caches, and its TLB. */
#define OTHER_WORK_BYTES (16 << 20)

u64 kontend_frame_multiplier = GOLDEN_RATIO_64;

static struct site {
	struct made_up_stack stack;
	u64 count;
	pthread_mutex_t mutex;
} sites[SITES];
/* As in the module, a CPU describes each of its spins in the same place. */
static struct kontend_wait wait;
static struct kontend_recorder_cpu with_table, with_ring;
static struct kontend_recorder recorder = { .format.depth = STACK_FRAMES };
static FILE *stream;
static u64 waits_counted, waits_written;

static void walk(struct site *site)
{
	current_stack = site->stack.memory;
	if (!kontend_frame_cache_walk(&wait, &site->stack.origin, STACK_FRAMES))
		wait.nr_kernel = kontend_frame_cache_learn(&site->stack.origin, wait.kernel_frames,
							   STACK_FRAMES);
}

static noinline void backtrace_below(int depth)
{
	void *frames[STACK_FRAMES];

	if (depth)
		backtrace_below(depth - 1);
	else if (backtrace(frames, STACK_FRAMES) != STACK_FRAMES)
		errx(1, "backtrace() found too few frames");
	/* This keeps the frame. */
	asm volatile("");
}

static void walk_by_libc(struct site *site)
{
	backtrace_below(STACK_FRAMES);
}

static void add_wait(struct kontend_recorder_cpu *cpu, u64 lock, u64 stack_hash)
{
	wait.record.key.lock = lock;
	wait.record.wait_ns = 1000 + lock % 4096;
	kontend_stack_set(&wait, STACK_FRAMES, stack_hash, false);
	recorder.cpus = cpu;
	kontend_recorder_add_wait(&recorder, &wait, kontend_bucket(wait.record.wait_ns));
}

static void count(struct site *site)
{
	add_wait(&with_table, (unsigned long)site, (unsigned long)site);
	waits_counted++;
}

/* Each is for a new lock, so it pushes a row out of the full table. */
static void count_new(struct site *site)
{
	add_wait(&with_table, ++waits_counted * L1_CACHE_BYTES, (unsigned long)site);
}

static int compare_addresses(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void count_by_libc(struct site *site)
{
	static void *tree;

	(*(struct site **)tsearch(site, &tree, compare_addresses))->count++;
}

static void write_record(struct site *site)
{
	add_wait(&with_ring, (unsigned long)site, 0);
	waits_written++;
}

static void write_by_libc(struct site *site)
{
	fwrite(&wait.record, sizeof(struct kontend_kernel_wait_record) + sizeof(site->stack.frames),
	       1, stream);
}

static void take_slot(struct site *site)
{
	struct kontend_wait *slot = kontend_sleepers_push((void *)site, 0, NULL);

	if (!slot || kontend_sleepers_find((void *)site) != slot)
		errx(1, "the sleeper table lost a wait");
	kontend_sleepers_pop(slot);
}

static void take_mutex(struct site *site)
{
	pthread_mutex_lock(&site->mutex);
	pthread_mutex_unlock(&site->mutex);
}

static void do_nothing(struct site *site)
{
}

typedef void path_fn(struct site *site);

static double now_ns(void)
{
	struct timespec now;

	_mm_mfence();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* A thread that comes to wait has just used its stack and its lock, and so those stay. */
static void empty_caches(const struct site *site)
{
	static char other_work[OTHER_WORK_BYTES];

	for (size_t i = 0; i < sizeof(other_work); i += L1_CACHE_BYTES)
		WRITE_ONCE(other_work[i], 1);
	for (size_t i = 0; i < sizeof(*site); i += sizeof(long))
		READ_ONCE(((const char *)site)[i]);
	for (size_t i = 0; i < THREAD_SIZE; i += L1_CACHE_BYTES)
		READ_ONCE(((const char *)site->stack.memory)[i]);
}

/* The median time of a call, among @rounds of @calls each. */
static double time_calls(path_fn *path, int rounds, int calls, bool is_cold)
{
	double ns[COLD_CALLS];

	for (int round = 0; round < rounds; round++) {
		if (is_cold)
			empty_caches(&sites[round % SITES]);
		now_ns();
		ns[round] = -now_ns();
		for (int call = 0; call < calls; call++)
			READ_ONCE(path)(&sites[(round + call) % SITES]);
		ns[round] = (ns[round] + now_ns()) / calls;
	}
	qsort(ns, rounds, sizeof(*ns), compare_times);
	return ns[rounds / 2];
}

static double time_path(path_fn *path, bool is_cold)
{
	int rounds = is_cold ? COLD_CALLS : ROUNDS, calls = is_cold ? 1 : WARM_CALLS;

	return time_calls(path, rounds, calls, is_cold) -
	       time_calls(do_nothing, rounds, calls, is_cold);
}

static void report(const char *title, path_fn *ours, const char *peer_title, path_fn *peer)
{
	printf("%-34s %-16s", title, peer_title);
	for (int is_cold = 0; is_cold < 2; is_cold++) {
		double our_ns = time_path(ours, is_cold), peer_ns = time_path(peer, is_cold);

		printf(" %8.1f %8.1f %6.2f", our_ns, peer_ns, our_ns / peer_ns);
	}
	putchar('\n');
}

static void *end_at_once(void *unused)
{
	return NULL;
}

static void set_up(void)
{
	const struct kontend_config config = { .flags = KONTEND_CONFIG_OVERWRITE,
					       .ring_bytes = RING_BYTES,
					       .wakeup_bytes = RING_BYTES / 2 };
	pthread_t thread;

	stream = fopen("/dev/null", "we");
	if (!stream || setvbuf(stream, vzalloc(RING_BYTES), _IOFBF, RING_BYTES) ||
	    !hcreate(4 * SITES) || kontend_frame_cache_init() || kontend_sleepers_init() ||
	    kontend_sleepers_alloc() || kontend_ring_init(&with_ring.ring, &config, 0, NULL) ||
	    kontend_table_init(&with_table.table, &recorder.format, TABLE_BYTES, 0))
		errx(1, "out of memory");
	with_ring.ring.takes_waits = true;
	wait.record.key.class_kind = KONTEND_CLASS_SLAB;
	for (int i = 0; i < SITES; i++)
		make_up_stack(&sites[i].stack);
	/* The C library leaves out its atomics until there has been a second thread. */
	if (pthread_create(&thread, NULL, end_at_once, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot start a thread");
}

static u64 count_in_table(const struct kontend_table *table)
{
	u64 sum = table->dropped.count;

	for (const struct kontend_tier *tier = table->tiers; tier < table->tiers + KONTEND_NR_TIERS;
	     tier++) {
		for (u32 row = 0; row < tier->nr_sets * tier->ways; row++)
			sum += kontend_tier_row(tier, kontend_tier_set(tier, row / tier->ways),
						row % tier->ways)
				       ->count;
	}
	return sum;
}

static void check_results(void)
{
	for (struct site *site = sites; site < sites + SITES; site++) {
		walk(site);
		if (wait.nr_kernel != STACK_FRAMES ||
		    memcmp(wait.kernel_frames, site->stack.frames, sizeof(site->stack.frames)) != 0)
			errx(1, "a walk found other frames than its stack has");
	}
	if (count_in_table(&with_table.table) != waits_counted)
		errx(1, "the table has not counted each wait once");
	if (with_ring.ring.written != waits_written || with_ring.ring.dropped)
		errx(1, "the ring has not taken each wait once");
}

int main(void)
{
	set_up();
	printf("%-51s %24s %24s\n", "Nanoseconds on this processor", "warm caches", "cold caches");
	printf("%-34s %-16s", "", "BESIDE");
	printf(" %8s %8s %6s %8s %8s %6s\n", "OURS", "PEER", "RATIO", "OURS", "PEER", "RATIO");
	report("Walking 16 frames", walk, "backtrace()", walk_by_libc);
	report("Counting a wait in its row", count, "tsearch()", count_by_libc);
	report("The same, pushing another row out", count_new, "tsearch()", count_by_libc);
	report("Writing a wait to the ring", write_record, "fwrite()", write_by_libc);
	report("Taking a slot of the sleeper table", take_slot, "a pthread mutex", take_mutex);
	check_results();
	return 0;
}
