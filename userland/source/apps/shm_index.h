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

struct region_block {
	uint32_t offset;
	uint32_t bytes;
	uint32_t kind;
	uint32_t id;
};

struct region_blocks {
	struct region_block *items;
	size_t count;
	size_t capacity;
};

struct region {
	const char *base;
	size_t bytes; /* that can be read */
	struct app_header header; /* as it was at first */
	const char *fault; /* the first thing found wrong with it, or NULL */

	struct region_blocks rings;
	struct region_blocks timers;
	struct region_blocks counters; /* their ids are at most APP_MAX_NAMES */
	struct region_blocks open_waits; /* each has APP_OPEN_WAIT_BYTES */
	/* private: */
	struct region_blocks times; /* sorted by kind and id, unless @unsorted */
	bool unsorted;
	uint64_t scanned; /* where the next block starts; UINT64_MAX after a bad one */
	size_t nr_blocks;

	struct region_blocks name_blocks;
	size_t name_block; /* the next name is in this one, at @name_position of its records */
	size_t name_position;
	struct region_blocks names; /* their texts, from id 1 on */

	struct region_blocks thread_blocks;
	size_t nr_threads;
	struct intern threads; /* tid -> struct app_thread; emptied by each scan */
};

/* Does @header start an application's memory, of any version? */
bool region_has_magic(const struct app_header *header);

/* Returns NULL, or why this is nothing that can be read. */
const char *region_init(struct region *region, const void *base, size_t bytes);
void region_destroy(struct region *region);
/* @fault follows "because". */
void region_note_fault(struct region *region, const char *fault);

/* The header as it is now. */
static inline const struct app_header *region_shared(const struct region *region)
{
	return (const void *)region->base;
}

/* How much of the memory the application claims to use now, up to APP_MAX_BYTES. */
uint64_t region_used_bytes(const struct region *region);
/* Take in the blocks that were added below @used_bytes. Update @base and @bytes first. */
void region_scan(struct region *region, uint64_t used_bytes);

/* Copy the name @id, without a final NUL, and return its length; 0 if there is none. */
size_t region_name(struct region *region, uint32_t id, char text[KONTEND_MAX_NAME_BYTES]);
/* The name of the latest thread with this id, which lasts until the next scan; or NULL. */
const char *region_thread_name(struct region *region, uint32_t tid);
/* Add up the blocks of @kind, APP_BLOCK_TIMER_SHARD or APP_BLOCK_WAIT_SHARD, and @id. False if absurd. */
bool region_sum(struct region *region, uint32_t kind, uint32_t id, struct shard_sum *sum);

#endif
