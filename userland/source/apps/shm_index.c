// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/shm_index.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define MAX_BLOCKS (1U << 20)
#define MAX_THREADS (1U << 16)

void shm_index_note_fault(struct shm_index *index, const char *fault)
{
	index->fault = index->fault ?: fault;
}

bool shm_index_has_magic(const struct app_header *header)
{
	return !memcmp(header->magic, APP_MAGIC, sizeof(header->magic));
}

const char *shm_index_init(struct shm_index *index, const void *base, size_t bytes)
{
	struct app_header *header = &index->header;

	*index = (struct shm_index){
		.base = base,
		.bytes = bytes,
		.threads.value_size = sizeof(struct app_thread),
	};
	if (bytes < sizeof(*header))
		return "it is cut short";
	memcpy(header, base, sizeof(*header));
	if (shm_index_has_magic(header) && header->version != APP_VERSION)
		return "its layout is of another version";
	if (!shm_index_has_magic(header) || !header->pid || header->first_block < sizeof(*header) ||
	    header->first_block % APP_BLOCK_ALIGN)
		return "its header is damaged";
	index->scanned = header->first_block;
	return NULL;
}

void shm_index_destroy(struct shm_index *index)
{
	free(index->rings.items);
	free(index->timers.items);
	free(index->counters.items);
	free(index->open_waits.items);
	free(index->times.items);
	free(index->name_blocks.items);
	free(index->names.items);
	free(index->thread_blocks.items);
	intern_clear(&index->threads);
}

uint64_t shm_index_used_bytes(const struct shm_index *index)
{
	/* Pairs with the release that follows the setting up of a block. */
	uint64_t used = load_acquire(shm_index_shared(index)->used_bytes);

	return MIN(used, APP_MAX_BYTES);
}

static void append(struct shm_blocks *list, const struct shm_block *block)
{
	list->items = xgrow(list->items, &list->capacity, list->count + 1, sizeof(*block));
	list->items[list->count++] = *block;
}

static size_t threads_in(const struct shm_block *block)
{
	return (block->bytes - sizeof(struct app_threads)) / sizeof(struct app_thread);
}

/* False if it cannot be of its kind. Any block has room for a timer or a counter. */
static bool add_block(struct shm_index *index, const struct shm_block *block)
{
	switch (block->kind) {
	case APP_BLOCK_RING:
		if (block->bytes < sizeof(struct app_ring) || block->bytes > 2 * APP_MAX_RING_BYTES)
			return false;
		append(&index->rings, block);
		return true;
	case APP_BLOCK_NAMES:
		append(&index->name_blocks, block);
		return true;
	case APP_BLOCK_THREADS:
		/* The threads beyond these go by their process's name. */
		index->nr_threads += threads_in(block);
		if (index->nr_threads <= MAX_THREADS)
			append(&index->thread_blocks, block);
		return true;
	case APP_BLOCK_TIMER:
		if (index->timers.count >= APP_MAX_TIMERS)
			return false;
		append(&index->timers, block);
		return true;
	case APP_BLOCK_COUNTER:
		if (block->id > APP_MAX_NAMES || index->counters.count > APP_MAX_NAMES)
			return false;
		append(&index->counters, block);
		return true;
	case APP_BLOCK_OPEN_WAIT:
		if (block->bytes < APP_OPEN_WAIT_BYTES || index->open_waits.count >= MAX_THREADS)
			return false;
		append(&index->open_waits, block);
		return true;
	case APP_BLOCK_TIMER_SHARD:
	case APP_BLOCK_WAIT_SHARD:
		if (block->bytes < sizeof(struct app_shard))
			return false;
		append(&index->times, block);
		index->unsorted = true;
		return true;
	default:
		return block->kind;
	}
}

static const char *scan_block(struct shm_index *index, uint64_t used_bytes)
{
	const struct app_block *shared = (const void *)(index->base + index->scanned);
	struct shm_block block = { .offset = index->scanned };
	uint64_t bytes;

	if (index->scanned + sizeof(*shared) > index->bytes)
		return "it is cut short";
	bytes = load_relaxed(shared->bytes);
	if (!bytes || bytes % APP_BLOCK_ALIGN || bytes > used_bytes - index->scanned)
		return "a block's size is damaged";
	if (bytes > index->bytes - index->scanned)
		return "it is cut short";
	if (++index->nr_blocks > MAX_BLOCKS)
		return "it has too many blocks";
	block.bytes = bytes;
	block.kind = load_relaxed(shared->kind);
	block.id = load_relaxed(shared->id);
	if (!add_block(index, &block))
		shm_index_note_fault(index, "a block is damaged");
	index->scanned += bytes;
	return NULL;
}

void shm_index_scan(struct shm_index *index, uint64_t used_bytes)
{
	intern_clear(&index->threads);
	if (used_bytes < index->scanned)
		shm_index_note_fault(index, "its header is damaged");
	while (index->scanned < used_bytes) {
		const char *fault = scan_block(index, used_bytes);

		if (fault) {
			shm_index_note_fault(index, fault);
			index->scanned = UINT64_MAX;
		}
	}
}

/* Index the name at the current position of @block, if it has one yet. */
static bool index_name(struct shm_index *index, const struct shm_block *block)
{
	const struct app_names *names = (const void *)(index->base + block->offset);
	/* Pairs with the release that precedes the use of a new id. */
	uint64_t used = load_acquire(names->used_bytes);
	size_t offset = block->offset + sizeof(*names) + index->name_position;
	struct kontend_name_record name;
	struct shm_block text = { 0 };

	used = MIN(used, block->bytes - sizeof(*names));
	if (index->name_position + sizeof(name) > used)
		return false;
	memcpy(&name, index->base + offset, sizeof(name));
	if (name.header.type != KONTEND_RECORD_NAME || name.id != index->names.count + 1 ||
	    name.header.size < sizeof(name) || name.header.size > used - index->name_position ||
	    name.text_bytes > KONTEND_MAX_NAME_BYTES ||
	    name.text_offset + name.text_bytes > name.header.size) {
		shm_index_note_fault(index, "its names are damaged");
		return false;
	}
	text.offset = offset + name.text_offset;
	text.bytes = name.text_bytes;
	append(&index->names, &text);
	index->name_position += name.header.size;
	return true;
}

size_t shm_index_name(struct shm_index *index, uint32_t id, char text[KONTEND_MAX_NAME_BYTES])
{
	const struct shm_block *name;

	if (!id || id > APP_MAX_NAMES)
		return 0;
	while (index->names.count < id && index->name_block < index->name_blocks.count) {
		if (index_name(index, &index->name_blocks.items[index->name_block]))
			continue;
		/* A block that has a successor gets no more names. */
		if (index->name_block + 1 == index->name_blocks.count)
			break;
		index->name_block++;
		index->name_position = 0;
	}
	if (index->names.count < id)
		return 0;
	name = &index->names.items[id - 1];
	memcpy(text, index->base + name->offset, name->bytes);
	return name->bytes;
}

static void index_thread(struct shm_index *index, const struct app_thread *shared)
{
	uint32_t seq = load_acquire(shared->seq);
	struct app_thread thread = *shared, *known;

	read_barrier(); /* pairs with the writer's, after seq turns odd */
	if (!thread.tid || seq % 2 || seq != load_relaxed(shared->seq))
		return;
	known = intern_get(&index->threads, &thread.tid, sizeof(thread.tid), NULL);
	if (thread.start_ns >= known->start_ns)
		*known = thread;
}

static void index_threads(struct shm_index *index)
{
	const uint32_t nobody = 0;

	/* This marks the index as made. */
	intern_add(&index->threads, &nobody, sizeof(nobody));
	for (size_t i = 0; i < index->thread_blocks.count; i++) {
		const struct shm_block *block = &index->thread_blocks.items[i];
		const struct app_threads *table = (const void *)(index->base + block->offset);

		for (size_t j = 0; j < threads_in(block); j++)
			index_thread(index, &table->threads[j]);
	}
}

const char *shm_index_thread_name(struct shm_index *index, uint32_t tid)
{
	const struct app_thread *thread;

	if (!index->threads.count)
		index_threads(index);
	thread = intern_find(&index->threads, &tid, sizeof(tid));
	return thread ? thread->comm : NULL;
}

static int compare_blocks(const void *first, const void *second)
{
	const struct shm_block *a = first, *b = second;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

bool shm_index_sum(struct shm_index *index, uint32_t kind, uint32_t id, struct shard_sum *sum)
{
	const struct shm_block key = { .kind = kind, .id = id }, *block;
	struct shm_blocks *times = &index->times;

	*sum = (struct shard_sum){ 0 };
	if (!times->count)
		return true;
	if (index->unsorted)
		qsort(times->items, times->count, sizeof(key), compare_blocks);
	index->unsorted = false;
	block = bsearch(&key, times->items, times->count, sizeof(key), compare_blocks);
	if (!block)
		return true;
	while (block > times->items && !compare_blocks(block - 1, &key))
		block--;
	for (; block < times->items + times->count && !compare_blocks(block, &key); block++) {
		if (!shard_sum_add(sum, (const void *)(index->base + block->offset))) {
			shm_index_note_fault(index, "its timers or totals are damaged");
			return false;
		}
	}
	return true;
}
