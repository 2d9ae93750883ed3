// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/default_profiler.h"

#include <errno.h>
#include <string.h>

#include "lib/trace/annotations.h"
#include "lib/trace/budget.h"
#include "lib/trace/memory.h"
#include "lib/trace/names.h"
#include "lib/trace/ring_room.h"
#include "lib/trace/writer.h"

#define INTERVAL_WORDS (sizeof(struct kontend_interval_record) / sizeof(uint64_t))

/* The counters in shared memory, indexed by the ids of their names. */
static SPARSE_ARRAY(counters, APP_MAX_NAMES + 1);
static bool has_counters;

static struct app_counter *find_counter(uint32_t name)
{
	return name <= APP_MAX_NAMES ? sparse_get(counters, name) : NULL;
}

static struct app_counter *add_counter(uint32_t name)
{
	void **place;

	if (!kontend_name_text(name))
		return NULL;
	kontend_setup_lock();
	store_release(has_counters, true);
	place = kontend_sparse_place(counters, name, &kontend_process_arena);
	if (place && !*place) {
		void *counter =
			kontend_memory_add(APP_BLOCK_COUNTER, name, sizeof(struct app_counter));

		kontend_memory_publish();
		store_release(*place, counter);
	}
	kontend_setup_unlock();
	return find_counter(name);
}

void kontend_default_change(uint32_t name, int64_t amount, bool add)
{
	struct app_counter *counter = find_counter(name) ?: add_counter(name);

	if (unlikely(!counter)) {
		count_drop(counter_changes);
		return;
	}
	if (add)
		amount = add_relaxed(counter->value, amount);
	else
		store_relaxed(counter->value, amount);
	if (kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		kontend_write_counter(name, amount);
}

int64_t kontend_default_counter(uint32_t name)
{
	const struct app_counter *counter = find_counter(name);

	return counter ? load_relaxed(counter->value) : 0;
}

uint64_t kontend_default_base_ns(void)
{
	return load_relaxed(kontend_memory()->base_ns);
}

/* Make read_writer() start at the present head. The flight recorder keeps the older records. */
static void skip_intervals(struct writer *writer)
{
	unsigned int nr_rings = load_acquire(writer->nr_rings);
	struct app_ring *ring = nr_rings ? writer->rings[nr_rings - 1] : NULL;

	if (!ring)
		return;
	store_relaxed(writer->reset_head, load_acquire(ring->header.head));
	store_relaxed(writer->reset_intervals, load_acquire(writer->nr_intervals));
	store_release(writer->reset_ring, ring);
}

void kontend_default_reset(uint64_t base_ns)
{
	store_relaxed(kontend_memory()->base_ns, base_ns);
	store_relaxed(kontend_ringless_intervals, 0);
	for_each_thread(thread)
		for (int i = 0; i < NR_WRITERS; i++)
			skip_intervals(&thread->writers[i]);
	for (int i = 0; i < NR_OVERFLOW_RINGS; i++)
		skip_intervals(kontend_overflow_writer(i));
	for (uint32_t name = 1; name <= kontend_count_names(); name++)
		if (kontend_default_counter(name))
			kontend_default_change(name, 0, false);
}

/*
 * Copy as much of the record at @position as an interval has. Returns false if the writer has
 * overtaken it. The reader in ring/ is not used here: it allocates, and ThreadSanitizer takes its
 * memcpy() for a race with the writer.
 */
static bool copy_start(const struct app_ring *ring, uint64_t position,
		       struct kontend_interval_record *record)
{
	const uint64_t *data = (const void *)((const char *)ring + RING_DATA_OFFSET);
	uint64_t mask = ring->header.data_bytes / sizeof(*data) - 1, words[INTERVAL_WORDS];

	for (size_t i = 0; i < INTERVAL_WORDS; i++)
		words[i] = load_relaxed(data[(position / sizeof(*data) + i) & mask]);
	memcpy(record, words, sizeof(words));
	read_barrier(); /* C */
	return load_relaxed(ring->header.tail) <= position;
}

static bool keep_interval(struct kontend_profiler *copy, const struct kontend_interval_record *from)
{
	const struct interval interval = {
		.start_ns = from->end_ns - from->length_ns,
		.end_ns = from->end_ns,
		.name = from->annotation.name,
		.level = from->level,
		.tid = from->annotation.header.tid,
		.cpu = from->annotation.header.cpu,
	};

	return !copy || kontend_append_interval(copy, &interval);
}

/* Add the intervals from @position on to @copy, unless it is NULL. Returns how many there are. */
static uint64_t read_ring(const struct app_ring *ring, uint64_t position,
			  struct kontend_profiler *copy)
{
	uint64_t head = load_acquire(ring->header.head); /* B */
	struct kontend_interval_record record;
	const struct kontend_record *header = &record.annotation.header;
	uint64_t found = 0;

	while (position < head) {
		if (!copy_start(ring, position, &record)) {
			position = load_relaxed(ring->header.tail);
			continue;
		}
		if (!header->size)
			break;
		if (header->type == KONTEND_RECORD_INTERVAL)
			found += keep_interval(copy, &record);
		position += header->size;
	}
	return found;
}

/* The same for the intervals of @writer since the reset, but it returns how many are lost. */
static uint64_t read_writer(const struct writer *writer, struct kontend_profiler *copy)
{
	const struct app_ring *reset_ring = load_acquire(writer->reset_ring);
	uint64_t before = load_relaxed(writer->reset_intervals);
	uint64_t written = load_acquire(writer->nr_intervals) - before, found = 0;
	unsigned int nr_rings = load_acquire(writer->nr_rings), first = nr_rings ? nr_rings - 1 : 0;

	/* Only the newest are kept, so the rings before one that has been lapped do not count. */
	while (first && writer->rings[first] != reset_ring &&
	       !load_relaxed(writer->rings[first]->header.tail))
		first--;
	for (unsigned int i = first; i < nr_rings; i++) {
		const struct app_ring *ring = writer->rings[i];

		found += read_ring(ring, ring == reset_ring ? load_relaxed(writer->reset_head) : 0,
				   copy);
	}
	return written > found ? written - found : 0;
}

static uint64_t read_rings(struct kontend_profiler *copy)
{
	uint64_t dropped = load_relaxed(kontend_ringless_intervals);

	for_each_thread(thread)
		for (int i = 0; i < NR_WRITERS; i++)
			dropped += read_writer(&thread->writers[i], copy);
	for (int i = 0; i < NR_OVERFLOW_RINGS; i++)
		dropped += read_writer(kontend_overflow_writer(i), copy);
	return dropped;
}

uint64_t kontend_default_dropped(void)
{
	return read_rings(NULL);
}

int kontend_default_copy(struct kontend_profiler *copy)
{
	copy->base_ns = kontend_default_base_ns();
	copy->dropped = read_rings(copy);
	for (uint32_t name = 1; name <= kontend_count_names(); name++) {
		struct counter *counter;

		if (!find_counter(name))
			continue;
		counter = kontend_find_counter(copy, name, true);
		if (!counter)
			return -ENOMEM;
		counter->value = kontend_default_counter(name);
	}
	return 0;
}

static void forget_counters(void)
{
	if (has_counters)
		memset(counters, 0, sizeof(counters));
	has_counters = false;
	kontend_ringless_intervals = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_counters);
}
