/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The process's shared memory, which is created at its first event. A forked child gets its
 * own. If nothing can be shared the memory is private, so that the process's own figures work.
 */
#ifndef LIB_TRACE_MEMORY_H
#define LIB_TRACE_MEMORY_H

#include "layout/ring_file.h"
#include "lib/trace/system.h"

#pragma GCC visibility push(hidden)

/* The memory's header, which is never NULL. The first call creates the memory. */
struct app_header *kontend_memory(void);
/* The header, or NULL if the memory has not been created. */
struct app_header *kontend_memory_peek(void);
/* The size of ring that the environment or a reader asks for, or 0. */
uint32_t kontend_memory_asked_ring_bytes(void);

#define count_drop(what) add_relaxed(kontend_memory()->drops.what, 1)

/* The rest are called under the setup lock. */

/* Add a zeroed block, or return NULL. Publish it to readers before adding another. */
void *kontend_memory_add(enum app_block_kind kind, uint32_t id, size_t bytes);
void kontend_memory_publish(void);
/* The size for a ring of @bytes, which is smaller as the memory fills; 0 if there is no room. */
uint32_t kontend_memory_fit_ring(uint32_t bytes);

/* A table that is kept privately, so that it outlives a fork, and is copied to the memory. */
struct publisher {
	/* Publish what is new; with @afresh, all there is. */
	void (*publish)(bool afresh);
	struct publisher *next;
};

/* Call @publisher now if there is a memory, and from now on whenever one is created. */
void kontend_memory_update(struct publisher *publisher);

#pragma GCC visibility pop

#endif
