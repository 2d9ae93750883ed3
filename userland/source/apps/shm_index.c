// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/shm_index.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define MAX_BLOCKS (1U << 20)
#define MAX_THREADS (1U << 16)

void region_note_fault(struct region *region, const char *fault)
{
	region->fault = region->fault ?: fault;
}

bool region_has_magic(const struct app_header *header)
{
	return !memcmp(header->magic, APP_MAGIC, sizeof(header->magic));
}

const char *region_init(struct region *region, const void *base, size_t bytes)
{
	struct app_header *header = &region->header;

	*region = (struct region){
		.base = base,
		.bytes = bytes,
		.threads.value_size = sizeof(struct app_thread),
	};
	if (bytes < sizeof(*header))
		return "it is cut short";
	memcpy(header, base, sizeof(*header));
	if (region_has_magic(header) && header->version != APP_VERSION)
		return "its layout is of another version";
	if (!region_has_magic(header) || !header->pid || header->first_block < sizeof(*header) ||
	    header->first_block % APP_BLOCK_ALIGN)
		return "its header is damaged";
	region->scanned = header->first_block;
	return NULL;
}

void region_destroy(struct region *region)
{
	free(region->rings.items);
	free(region->timers.items);
	free(region->counters.items);
	free(region->open_waits.items);
	free(region->times.items);
	free(region->name_blocks.items);
	free(region->names.items);
	free(region->thread_blocks.items);
	intern_clear(&region->threads);
}

uint64_t region_used_bytes(const struct region *region)
{
	/* Pairs with the release that follows the setting up of a block. */
	uint64_t used = load_acquire(region_shared(region)->used_bytes);

	return MIN(used, APP_MAX_BYTES);
}

static void append(struct region_blocks *list, const struct region_block *block)
{
	list->items = xgrow(list->items, &list->capacity, list->count + 1, sizeof(*block));
	list->items[list->count++] = *block;
}

static size_t threads_in(const struct region_block *block)
{
	return (block->bytes - sizeof(struct app_threads)) / sizeof(struct app_thread);
}

/* False if it cannot be of its kind. Any block has room for a timer or a counter. */
static bool add_block(struct region *region, const struct region_block *block)
{
	switch (block->kind) {
	case APP_BLOCK_RING:
		if (block->bytes < sizeof(struct app_ring) || block->bytes > 2 * APP_MAX_RING_BYTES)
			return false;
		append(&region->rings, block);
		return true;
	case APP_BLOCK_NAMES:
		append(&region->name_blocks, block);
		return true;
	case APP_BLOCK_THREADS:
		/* The threads beyond these go by their process's name. */
		region->nr_threads += threads_in(block);
		if (region->nr_threads <= MAX_THREADS)
			append(&region->thread_blocks, block);
		return true;
	case APP_BLOCK_TIMER:
		if (region->timers.count >= APP_MAX_TIMERS)
			return false;
		append(&region->timers, block);
		return true;
	case APP_BLOCK_COUNTER:
		if (block->id > APP_MAX_NAMES || region->counters.count > APP_MAX_NAMES)
			return false;
		append(&region->counters, block);
		return true;
	case APP_BLOCK_OPEN_WAIT:
		if (block->bytes < APP_OPEN_WAIT_BYTES || region->open_waits.count >= MAX_THREADS)
			return false;
		append(&region->open_waits, block);
		return true;
	case APP_BLOCK_TIMER_SHARD:
	case APP_BLOCK_WAIT_SHARD:
		if (block->bytes < sizeof(struct app_shard))
			return false;
		append(&region->times, block);
		region->unsorted = true;
		return true;
	default:
		return block->kind;
	}
}

static const char *scan_block(struct region *region, uint64_t used_bytes)
{
	const struct app_block *shared = (const void *)(region->base + region->scanned);
	struct region_block block = { .offset = region->scanned };
	uint64_t bytes;

	if (region->scanned + sizeof(*shared) > region->bytes)
		return "it is cut short";
	bytes = load_relaxed(shared->bytes);
	if (!bytes || bytes % APP_BLOCK_ALIGN || bytes > used_bytes - region->scanned)
		return "a block's size is damaged";
	if (bytes > region->bytes - region->scanned)
		return "it is cut short";
	if (++region->nr_blocks > MAX_BLOCKS)
		return "it has too many blocks";
	block.bytes = bytes;
	block.kind = load_relaxed(shared->kind);
	block.id = load_relaxed(shared->id);
	if (!add_block(region, &block))
		region_note_fault(region, "a block is damaged");
	region->scanned += bytes;
	return NULL;
}

void region_scan(struct region *region, uint64_t used_bytes)
{
	intern_clear(&region->threads);
	if (used_bytes < region->scanned)
		region_note_fault(region, "its header is damaged");
	while (region->scanned < used_bytes) {
		const char *fault = scan_block(region, used_bytes);

		if (fault) {
			region_note_fault(region, fault);
			region->scanned = UINT64_MAX;
		}
	}
}

/* Index the name at the current position of @block, if it has one yet. */
static bool index_name(struct region *region, const struct region_block *block)
{
	const struct app_names *names = (const void *)(region->base + block->offset);
	/* Pairs with the release that precedes the use of a new id. */
	uint64_t used = load_acquire(names->used_bytes);
	size_t offset = block->offset + sizeof(*names) + region->name_position;
	struct kontend_name_record name;
	struct region_block text = { 0 };

	used = MIN(used, block->bytes - sizeof(*names));
	if (region->name_position + sizeof(name) > used)
		return false;
	memcpy(&name, region->base + offset, sizeof(name));
	if (name.header.type != KONTEND_RECORD_NAME || name.id != region->names.count + 1 ||
	    name.header.size < sizeof(name) || name.header.size > used - region->name_position ||
	    name.text_bytes > KONTEND_MAX_NAME_BYTES ||
	    name.text_offset + name.text_bytes > name.header.size) {
		region_note_fault(region, "its names are damaged");
		return false;
	}
	text.offset = offset + name.text_offset;
	text.bytes = name.text_bytes;
	append(&region->names, &text);
	region->name_position += name.header.size;
	return true;
}

size_t region_name(struct region *region, uint32_t id, char text[KONTEND_MAX_NAME_BYTES])
{
	const struct region_block *name;

	if (!id || id > APP_MAX_NAMES)
		return 0;
	while (region->names.count < id && region->name_block < region->name_blocks.count) {
		if (index_name(region, &region->name_blocks.items[region->name_block]))
			continue;
		/* A block that has a successor gets no more names. */
		if (region->name_block + 1 == region->name_blocks.count)
			break;
		region->name_block++;
		region->name_position = 0;
	}
	if (region->names.count < id)
		return 0;
	name = &region->names.items[id - 1];
	memcpy(text, region->base + name->offset, name->bytes);
	return name->bytes;
}

static void index_thread(struct region *region, const struct app_thread *shared)
{
	uint32_t seq = load_acquire(shared->seq);
	struct app_thread thread = *shared, *known;

	read_barrier(); /* pairs with the writer's, after seq turns odd */
	if (!thread.tid || seq % 2 || seq != load_relaxed(shared->seq))
		return;
	known = intern_get(&region->threads, &thread.tid, sizeof(thread.tid), NULL);
	if (thread.start_ns >= known->start_ns)
		*known = thread;
}

static void index_threads(struct region *region)
{
	const uint32_t nobody = 0;

	/* This marks the index as made. */
	intern_add(&region->threads, &nobody, sizeof(nobody));
	for (size_t i = 0; i < region->thread_blocks.count; i++) {
		const struct region_block *block = &region->thread_blocks.items[i];
		const struct app_threads *table = (const void *)(region->base + block->offset);

		for (size_t j = 0; j < threads_in(block); j++)
			index_thread(region, &table->threads[j]);
	}
}

const char *region_thread_name(struct region *region, uint32_t tid)
{
	const struct app_thread *thread;

	if (!region->threads.count)
		index_threads(region);
	thread = intern_find(&region->threads, &tid, sizeof(tid));
	return thread ? thread->comm : NULL;
}

static int compare_blocks(const void *first, const void *second)
{
	const struct region_block *a = first, *b = second;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

bool region_sum(struct region *region, uint32_t kind, uint32_t id, struct shard_sum *sum)
{
	const struct region_block key = { .kind = kind, .id = id }, *block;
	struct region_blocks *times = &region->times;

	*sum = (struct shard_sum){ 0 };
	if (!times->count)
		return true;
	if (region->unsorted)
		qsort(times->items, times->count, sizeof(key), compare_blocks);
	region->unsorted = false;
	block = bsearch(&key, times->items, times->count, sizeof(key), compare_blocks);
	if (!block)
		return true;
	while (block > times->items && !compare_blocks(block - 1, &key))
		block--;
	for (; block < times->items + times->count && !compare_blocks(block, &key); block++) {
		if (!shard_sum_add(sum, (const void *)(region->base + block->offset))) {
			region_note_fault(region, "its timers or totals are damaged");
			return false;
		}
	}
	return true;
}
