/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A read-only view of a file that somebody else may cut short at any moment. It then reads
 * as zeros, where it would otherwise end us with SIGBUS. For one thread only.
 */
#ifndef SOURCE_APPS_SHM_MAP_H
#define SOURCE_APPS_SHM_MAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct shm_map {
	const char *base;
	size_t bytes;
	atomic_bool cut; /* something was read that is gone; a signal handler sets it */
	/* private: */
	LIST_ENTRY(shm_map) link;
};

/* Map the first @bytes of @fd, which may then be closed. Returns 0 or a negative errno. */
int shm_map_open(struct shm_map *mapping, int fd, size_t bytes);
/* Does nothing to one that is all zero. */
void shm_map_close(struct shm_map *mapping);
/* Make it @bytes long, which may move it. */
bool shm_map_grow(struct shm_map *mapping, size_t bytes);

#endif
