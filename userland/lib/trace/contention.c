// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The contention profile has two tables. Waits go to the active one. A flush makes the other
 * active, waits for the writers that are still in the first, and then has that to itself.
 */
#include "lib/trace/contention.h"

#include <errno.h>
#include <inttypes.h>
#include <kontend/locks.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "lib/trace/system.h"

#define MAX_STACKS 4096
#define NR_SLOTS (2 * MAX_STACKS)

struct stack {
	uint64_t count;
	uint64_t wait_ns;
	uint32_t nr_frames;
	uint64_t frames[KONTEND_MAX_STACK_DEPTH];
};

struct table {
	uint64_t dropped;
	uint64_t dropped_ns;
	uint32_t nr_stacks;
	uint32_t slots[NR_SLOTS]; /* 1 + a stack's index, released once it has its frames; or 0 */
	struct stack stacks[MAX_STACKS];
};

static struct {
	pthread_mutex_t mutex; /* for starting, stopping and flushing */
	struct table *tables; /* two, from the first start on */
	unsigned int starts; /* released once there are tables */
	unsigned int active;
	unsigned int writers[2];
} profile = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static uint32_t hash(const uint64_t *frames, uint32_t nr_frames)
{
	uint64_t value = 0;

	for (uint32_t i = 0; i < nr_frames; i++)
		value = (value ^ value >> 32 ^ frames[i]) * 0x9e3779b97f4a7c15;
	return value >> 32;
}

/* Add a stack. Returns 1 + its index, or 0 if the table is full. */
static uint32_t new_stack(struct table *table, const uint64_t *frames, uint32_t nr_frames)
{
	uint32_t index = load_relaxed(table->nr_stacks);

	do {
		if (index == MAX_STACKS)
			return 0;
	} while (!__atomic_compare_exchange_n(&table->nr_stacks, &index, index + 1, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	table->stacks[index].nr_frames = nr_frames;
	memcpy(table->stacks[index].frames, frames, nr_frames * sizeof(*frames));
	return index + 1;
}

/* If two threads add one stack at once, the loser leaves an entry whose count stays 0. */
static struct stack *find_stack(struct table *table, const uint64_t *frames, uint32_t nr_frames)
{
	uint32_t own = 0;

	for (uint32_t at = hash(frames, nr_frames);; at++) {
		uint32_t *slot = &table->slots[at % NR_SLOTS];
		uint32_t found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		struct stack *stack;

		if (!found) {
			own = own ?: new_stack(table, frames, nr_frames);
			if (!own)
				return NULL;
			if (__atomic_compare_exchange_n(slot, &found, own, false, __ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE))
				found = own;
		}
		stack = &table->stacks[found - 1];
		if (stack->nr_frames == nr_frames &&
		    !memcmp(stack->frames, frames, nr_frames * sizeof(*frames)))
			return stack;
	}
}

static void add(struct table *table, struct stack *stack, uint64_t count, uint64_t wait_ns)
{
	__atomic_add_fetch(stack ? &stack->count : &table->dropped, count, __ATOMIC_RELAXED);
	__atomic_add_fetch(stack ? &stack->wait_ns : &table->dropped_ns, wait_ns, __ATOMIC_RELAXED);
}

bool kontend_contention_running(void)
{
	return load_acquire(profile.starts);
}

void kontend_contention_add(const uint64_t *frames, uint32_t nr_frames, uint64_t wait_ns)
{
	for (bool done = false; !done;) {
		unsigned int side = load_relaxed(profile.active);
		struct table *table = &profile.tables[side];

		/*
		 * Either this writer sees take_table()'s switch, or take_table() sees this writer.
		 */
		__atomic_add_fetch(&profile.writers[side], 1, __ATOMIC_SEQ_CST);
		done = __atomic_load_n(&profile.active, __ATOMIC_SEQ_CST) == side;
		if (done)
			add(table, find_stack(table, frames, nr_frames), 1, wait_ns);
		__atomic_sub_fetch(&profile.writers[side], 1, __ATOMIC_RELEASE);
	}
}

static struct table *take_table(void)
{
	unsigned int side = profile.active;

	__atomic_store_n(&profile.active, !side, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&profile.writers[side], __ATOMIC_SEQ_CST))
		nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
	return &profile.tables[side];
}

static void empty(struct table *table)
{
	memset(table, 0, offsetof(struct table, stacks) + table->nr_stacks * sizeof(struct stack));
}

static void give_back(const struct table *table)
{
	struct table *active = &profile.tables[profile.active];

	add(active, NULL, table->dropped, table->dropped_ns);
	for (uint32_t i = 0; i < table->nr_stacks; i++) {
		const struct stack *stack = &table->stacks[i];

		if (stack->count)
			add(active, find_stack(active, stack->frames, stack->nr_frames),
			    stack->count, stack->wait_ns);
	}
}

/* A forked child keeps profiling, but has neither its parent's waits nor its other writers. */
static void start_afresh(void)
{
	pthread_mutex_init(&profile.mutex, NULL);
	for (int side = 0; side < 2; side++) {
		profile.writers[side] = 0;
		if (profile.tables)
			empty(&profile.tables[side]);
	}
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh);
}

int kontend_contention_start(void)
{
	int err = 0;

	pthread_mutex_lock(&profile.mutex);
	if (!profile.tables) {
		void *tables = mmap(NULL, 2 * sizeof(struct table), PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (tables == MAP_FAILED)
			err = -errno;
		else
			profile.tables = tables;
	}
	if (!err)
		__atomic_add_fetch(&profile.starts, 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&profile.mutex);
	return err;
}

int kontend_contention_stop(void)
{
	int err = -EINVAL;

	pthread_mutex_lock(&profile.mutex);
	if (profile.starts) {
		__atomic_sub_fetch(&profile.starts, 1, __ATOMIC_RELEASE);
		err = 0;
	}
	pthread_mutex_unlock(&profile.mutex);
	return err;
}

static void write_stacks(FILE *file, const struct table *table)
{
	for (uint32_t i = 0; i < table->nr_stacks; i++) {
		const struct stack *stack = &table->stacks[i];

		if (!stack->count)
			continue;
		fprintf(file, "%" PRIu64 " %" PRIu64 " @", stack->wait_ns, stack->count);
		for (uint32_t frame = 0; frame < stack->nr_frames; frame++)
			fprintf(file, " 0x%" PRIx64, stack->frames[frame]);
		fputc('\n', file);
	}
	if (table->dropped)
		fprintf(file, "# The delay of the discarded samples:\n%" PRIu64 " 0 @ 0x0\n",
			table->dropped_ns);
}

/* The memory map lets pprof find the symbols of position-independent code. */
static void write_memory_map(FILE *file)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char buffer[1024];
	size_t bytes;

	if (!maps)
		return;
	fputs("--- Memory map: ---\n", file);
	while ((bytes = fread(buffer, 1, sizeof(buffer), maps)))
		fwrite(buffer, 1, bytes, file);
	fclose(maps);
}

int kontend_contention_flush(FILE *file, uint64_t *dropped)
{
	int cancel_state, err = 0;
	struct table *table;
	uint64_t discarded;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&profile.mutex);
	table = profile.tables ? take_table() : NULL;
	discarded = table ? table->dropped : 0;

	errno = 0;
	fputs("--- contention:\nsampling period = 1\ncycles/second = 1000000000\n", file);
	fprintf(file, "discarded samples = %" PRIu64 "\n", discarded);
	if (table && table->nr_stacks) {
		write_stacks(file, table);
		write_memory_map(file);
	}
	if (fflush(file) || ferror(file))
		err = -(errno ?: EIO);

	if (table && err)
		give_back(table);
	if (table)
		empty(table);
	pthread_mutex_unlock(&profile.mutex);
	pthread_setcancelstate(cancel_state, NULL);
	if (dropped)
		*dropped = discarded;
	return err;
}
