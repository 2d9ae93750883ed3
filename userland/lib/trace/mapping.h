/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Address space, taken only as it is needed: mlockall() makes all of it resident, a core dump holds
 * all of it, and RLIMIT_AS counts it. These are called under the setup lock.
 */
#ifndef LIB_TRACE_MAPPING_H
#define LIB_TRACE_MAPPING_H

#include "lib/trace/system.h"

#pragma GCC visibility push(hidden)

/* Map zeroed private memory if @fd is -1, or else share part of the file. NULL on failure. */
void *kontend_map(int fd, uint64_t offset, size_t bytes);

/* Private memory that is handed out in small pieces, and given back only as a whole. */
struct arena {
	struct arena_chunk *newest;
};

/* A forked child empties this one. */
extern struct arena kontend_process_arena;

/* Zeroed memory of at most 32 KiB, or NULL. @align is a power of two. */
void *kontend_arena_take(struct arena *arena, size_t bytes, size_t align);

/* A sparse array of pointers, which is read without a lock. Declare it with SPARSE_ARRAY(). */
#define SPARSE_ROW 64
#define SPARSE_ARRAY(name, count) void **name[((count) + SPARSE_ROW - 1) / SPARSE_ROW]

static inline void *sparse_get(void **const *rows, uint32_t index)
{
	void **row = load_acquire(rows[index / SPARSE_ROW]);

	return likely(row) ? load_acquire(row[index % SPARSE_ROW]) : NULL;
}

/* Where to release the pointer at @index; NULL if memory has run out. */
void **kontend_sparse_place(void ***rows, uint32_t index, struct arena *arena);

#pragma GCC visibility pop

#endif
