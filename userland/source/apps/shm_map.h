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

struct mapping {
	const char *base;
	size_t bytes;
	atomic_bool cut; /* something was read that is gone; a signal handler sets it */
	/* private: */
	LIST_ENTRY(mapping) link;
};

/* Map the first @bytes of @fd, which may then be closed. Returns 0 or a negative errno. */
int mapping_open(struct mapping *mapping, int fd, size_t bytes);
/* Does nothing to one that is all zero. */
void mapping_close(struct mapping *mapping);
/* Make it @bytes long, which may move it. */
bool mapping_grow(struct mapping *mapping, size_t bytes);

#endif
