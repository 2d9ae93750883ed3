/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where file systems are mounted. Nothing here touches one, since it may be what is stuck. */
#ifndef NAMES_MOUNTS_H
#define NAMES_MOUNTS_H

#include <stdio.h>
#include <sys/types.h>

/*
 * The full path, for the caller to free, of what has @path from the root of the file system on
 * @device; or NULL if no mount shows it. This closes @mountinfo, which may be NULL.
 */
char *mounts_full_path(FILE *mountinfo, dev_t device, const char *path);
/* The device that mappings show for the file open as @fd, or 0. Overlays and btrfs stat() another. */
dev_t mounts_device_of(int fd);

#endif
