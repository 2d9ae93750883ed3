/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An index of the memory that layout/ring_file.h describes. The application may write anything
 * there at any time, so each value is read once and then bounded. Only offsets are kept.
 */
#ifndef SOURCE_APPS_SHM_INDEX_H
#define SOURCE_APPS_SHM_INDEX_H

#include <stdbool.h>
#include <stddef.h>

#include "ring/ordering.h"
#include "layout/shard_sum.h"
#include "util/intern.h"

struct shm_block {
	uint32_t offset;
	uint32_t bytes;
	uint32_t kind;
	uint32_t id;
};

struct shm_blocks {
	struct shm_block *items;
	size_t count;
	size_t capacity;
};

struct shm_index {
	const char *base;
	size_t bytes; /* that can be read */
	struct app_header header; /* as it was at first */
	const char *fault; /* the first thing found wrong with it, or NULL */

	struct shm_blocks rings;
	struct shm_blocks timers;
	struct shm_blocks counters; /* their ids are at most APP_MAX_NAMES */
	struct shm_blocks open_waits; /* each has APP_OPEN_WAIT_BYTES */
	/* private: */
	struct shm_blocks times; /* sorted by kind and id, unless @unsorted */
	bool unsorted;
	uint64_t scanned; /* where the next block starts; UINT64_MAX after a bad one */
	size_t nr_blocks;

	struct shm_blocks name_blocks;
	size_t name_block; /* the next name is in this one, at @name_position of its records */
	size_t name_position;
	struct shm_blocks names; /* their texts, from id 1 on */

	struct shm_blocks thread_blocks;
	size_t nr_threads;
	struct intern threads; /* tid -> struct app_thread; emptied by each scan */
};

/* Does @header start an application's memory, of any version? */
bool shm_index_has_magic(const struct app_header *header);

/* Returns NULL, or why this is nothing that can be read. */
const char *shm_index_init(struct shm_index *index, const void *base, size_t bytes);
void shm_index_destroy(struct shm_index *index);
/* @fault follows "because". */
void shm_index_note_fault(struct shm_index *index, const char *fault);

/* The header as it is now. */
static inline const struct app_header *shm_index_shared(const struct shm_index *index)
{
	return (const void *)index->base;
}

/* How much of the memory the application claims to use now, up to APP_MAX_BYTES. */
uint64_t shm_index_used_bytes(const struct shm_index *index);
/* Take in the blocks that were added below @used_bytes. Update @base and @bytes first. */
void shm_index_scan(struct shm_index *index, uint64_t used_bytes);

/* Copy the name @id, without a final NUL, and return its length; 0 if there is none. */
size_t shm_index_name(struct shm_index *index, uint32_t id, char text[KONTEND_MAX_NAME_BYTES]);
/* The name of the latest thread with this id, which lasts until the next scan; or NULL. */
const char *shm_index_thread_name(struct shm_index *index, uint32_t tid);
/* Add up the blocks of @kind, APP_BLOCK_TIMER_SHARD or APP_BLOCK_WAIT_SHARD, and @id. False if absurd. */
bool shm_index_sum(struct shm_index *index, uint32_t kind, uint32_t id, struct shard_sum *sum);

#endif
