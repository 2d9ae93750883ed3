/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of a /proc/PID/maps. Open one with names/mmap_lock.h. */
#ifndef NAMES_MAPS_H
#define NAMES_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts zeroed. */
struct maps_area {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	char access[5]; /* such as "r-xp" */
	const char *path; /* "" if it has no name; it lasts until the next call */
	/* private: */
	char *line;
	size_t capacity;
};

/* Call until it returns false, which frees what @area holds. @file stays the caller's. */
bool maps_next(FILE *file, struct maps_area *area);
/*
 * The device that mappings show for the file open as @fd, or 0. Overlays and btrfs stat() another,
 * and before Linux 6.8 a mapping shows the device beneath an overlay.
 */
uint64_t maps_device_of(int fd);

#endif
