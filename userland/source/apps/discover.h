/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the memory of a running process through /proc, and so in any container. */
#ifndef SOURCE_APPS_DISCOVER_H
#define SOURCE_APPS_DISCOVER_H

#include <stdbool.h>
#include <stdint.h>

#include "layout/ring_file.h"
#include "util/intern.h"

/* @fd is open for reading, and stays the caller's. */
typedef void (*memory_found_fn)(void *data, uint32_t pid, int fd);

/* Is @fd a regular file that starts as an application's memory does? Fills in @header. */
bool search_read_header(int fd, struct app_header *header);

/*
 * Call @found, maybe more than once, for each piece of memory that @pid has open. Returns 0,
 * -ESRCH if there is no such process, or another negative errno if we may not look.
 */
int search_descriptors(uint32_t pid, memory_found_fn found, void *data);
/*
 * The same for those that it has mapped, though it closed them, which only root can open.
 * Returns true if it has the library or the shim loaded. Unlike the above, this needs the
 * process's mmap_lock. That may be the very lock in trouble, so it gives up, with a message,
 * unless that comes free within a second.
 */
bool search_mappings(uint32_t pid, memory_found_fn found, void *data);
/* Add the uint64_t inode numbers of its shared mappings to @set, under that lock. False if unknown. */
bool search_shared_inodes(uint32_t pid, struct intern *set);

/* Set the field of struct app_requests at @offset in the header of @fd, if we may. */
bool search_request(int fd, size_t offset, uint32_t value);

#endif
