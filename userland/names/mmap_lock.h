/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parts of /proc/PID that take the process's mmap_lock. That may be the very lock that is
 * stuck, so a thread waits for it in the caller's place. Use these from one thread only.
 *
 * Both fail with EWOULDBLOCK once the thread has slept for @patience_ms, and from then on at once,
 * until that process's lock has been free.
 */
#ifndef NAMES_MMAP_LOCK_H
#define NAMES_MMAP_LOCK_H

#include <stdint.h>
#include <stdio.h>

/* For callers that need the answer, and cannot simply ask again a moment later. */
#define MMAP_LOCK_PATIENCE_MS 500

/* A copy of the file at @path, which is @pid's maps; or NULL with errno set. */
FILE *mmap_lock_read(uint32_t pid, const char *path, unsigned int patience_ms);
/* An O_PATH descriptor for the file that @pid maps at these addresses; or -1 with errno set. */
int mmap_lock_open_mapped(uint32_t pid, uint64_t start, uint64_t end, unsigned int patience_ms);

#endif
