// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/mapping.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHUNK_BYTES (64U << 10)

struct arena_chunk {
	struct arena_chunk *older;
	size_t used_bytes;
};

struct arena kontend_process_arena;

/*
 * This file avoids mmap(). Allocators hook that function, and ThreadSanitizer takes it for a write
 * that races, unless this library was built with ThreadSanitizer too.
 */
static long map_page(int fd, uint64_t offset, size_t page)
{
	long flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
	long protection = PROT_READ | PROT_WRITE;

#ifdef SYS_mmap2
	return syscall(SYS_mmap2, NULL, page, protection, flags, fd, (long)(offset / 4096));
#else
	return syscall(SYS_mmap, NULL, page, protection, flags, (long)fd, offset);
#endif
}

/*
 * After mlockall(MCL_FUTURE), a new mapping uses up the program's RLIMIT_MEMLOCK. So one page is
 * mapped, unlocked and then extended.
 */
void *kontend_map(int fd, uint64_t offset, size_t bytes)
{
	size_t page = getpagesize();
	long first = map_page(fd, offset, page), whole;

	if (first == -1)
		return NULL;
	/* MADV_DONTNEED fails on a locked page. Seccomp filters often forbid munlock(). */
	if (syscall(SYS_madvise, first, page, MADV_DONTNEED))
		syscall(SYS_munlock, first, page);
	if (fd >= 0)
		syscall(SYS_madvise, first, page, MADV_DONTDUMP);
	whole = syscall(SYS_mremap, first, page, bytes, MREMAP_MAYMOVE);
	if (whole != -1)
		return (void *)whole;
	syscall(SYS_munmap, first, page);
	return NULL;
}

void *kontend_arena_take(struct arena *arena, size_t bytes, size_t align)
{
	struct arena_chunk *chunk = arena->newest;
	size_t start;

	if (!chunk || round_up(chunk->used_bytes, align) + bytes > CHUNK_BYTES) {
		chunk = kontend_map(-1, 0, CHUNK_BYTES);
		if (!chunk)
			return NULL;
		chunk->older = arena->newest;
		chunk->used_bytes = sizeof(*chunk);
		store_release(arena->newest, chunk);
	}
	start = round_up(chunk->used_bytes, align);
	chunk->used_bytes = start + bytes;
	return (char *)chunk + start;
}

void **kontend_sparse_place(void ***rows, uint32_t index, struct arena *arena)
{
	void **row = rows[index / SPARSE_ROW];

	if (!row) {
		row = kontend_arena_take(arena, SPARSE_ROW * sizeof(*row), sizeof(*row));
		store_release(rows[index / SPARSE_ROW], row);
	}
	return row ? &row[index % SPARSE_ROW] : NULL;
}

static void empty_process_arena(void)
{
	while (kontend_process_arena.newest) {
		struct arena_chunk *chunk = kontend_process_arena.newest;

		kontend_process_arena.newest = chunk->older;
		munmap(chunk, CHUNK_BYTES);
	}
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, empty_process_arena);
}
