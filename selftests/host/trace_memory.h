/* SPDX-License-Identifier: GPL-2.0-only */
/* A reader's view of an application's memory: a mapping of its own, read by ring/ring.c. */
#ifndef SELFTESTS_TRACE_MEMORY_H
#define SELFTESTS_TRACE_MEMORY_H

#include <dirent.h>
#include <fcntl.h>
#include <kontend/trace.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ring/ring.h"
#include "layout/ring_file.h"

#define MAX_TEST_THREADS 64

static inline struct app_header *map_memory(int fd)
{
	void *map = mmap(NULL, APP_MAX_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	assert(map != MAP_FAILED && !memcmp(map, APP_MAGIC, strlen(APP_MAGIC)));
	return map;
}

/* The descriptor of this process's memfd, or -1. */
static inline int find_memfd(void)
{
	DIR *directory = opendir("/proc/self/fd");
	struct dirent *entry;
	int fd = -1;

	while ((entry = readdir(directory))) {
		char target[64] = "";

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    !strcmp(target, "/memfd:" APP_MEMFD_NAME " (deleted)"))
			fd = strtol(entry->d_name, NULL, 10);
	}
	closedir(directory);
	return fd;
}

static inline struct app_header *own_memory(void)
{
	kontend_profiler_base_ns(NULL);
	return map_memory(find_memfd());
}

/* The first block of @kind after @block, or after the header if that is NULL. */
static inline void *next_block(const struct app_header *memory, const void *block, uint32_t kind)
{
	const char *start = (const char *)memory;
	const char *end = start + __atomic_load_n(&memory->used_bytes, __ATOMIC_ACQUIRE);
	const struct app_block *next = block;

	for (;;) {
		next = (const void *)(next ? (const char *)next + next->bytes :
					     start + memory->first_block);
		if ((const char *)next >= end)
			return NULL;
		if (next->kind == kind)
			return (void *)next;
	}
}

static inline size_t count_blocks(const struct app_header *memory, uint32_t kind)
{
	size_t count = 0;

	for (void *block = NULL; (block = next_block(memory, block, kind));)
		count++;
	return count;
}

static inline void open_ring(struct ring *ring, const struct app_ring *block)
{
	int err = kontend_ring_init(ring, &block->header,
				    block->block.bytes - offsetof(struct app_ring, header), NULL);

	assert(!err);
}

typedef void record_fn(const struct kontend_record *record, void *data);

/* Pass on what @ring holds now, losses included. */
static inline void read_pass(struct ring *ring, record_fn *callback, void *data)
{
	int err = kontend_ring_begin_sweep(ring);

	for (; !err && ring->front; err = kontend_ring_refill(ring)) {
		callback(ring->front, data);
		kontend_ring_consume(ring);
	}
	assert(!err);
}

static inline struct kontend_accounts read_rings(const struct app_header *memory,
						 record_fn *callback, void *data)
{
	struct kontend_accounts accounts = { 0 };
	struct ring ring;

	for (void *block = NULL; (block = next_block(memory, block, APP_BLOCK_RING));) {
		open_ring(&ring, block);
		read_pass(&ring, callback, data);
		kontend_ring_add_accounts(&ring, &accounts);
		kontend_ring_destroy(&ring);
	}
	return accounts;
}

static inline void ignore_record(const struct kontend_record *record, void *data)
{
}

static inline uint64_t count_written(const struct app_header *memory)
{
	return read_rings(memory, ignore_record, NULL).written;
}

static inline struct kontend_timer_summary summary_of(uint32_t timer)
{
	struct kontend_timer_summary summary = { .size = sizeof(summary) };
	int err = kontend_timer_read(timer, &summary);

	assert(!err);
	return summary;
}

/* Each gets its index. */
static inline void run_threads(int count, void *(*work)(void *))
{
	pthread_t threads[MAX_TEST_THREADS];

	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			abort();
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static inline int status_of(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child ? status : -1;
}

#endif
