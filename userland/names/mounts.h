/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where file systems are mounted. Nothing here touches one, since it may be what is stuck. */
#ifndef NAMES_MOUNTS_H
#define NAMES_MOUNTS_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/*
 * The mountinfo of process @pid, or with 0 our own; or NULL. A mount that is stuck keeps it from
 * being read, and then this gives up.
 */
FILE *mounts_open(uint32_t pid);
/* The lines about @device, for the caller to free. This closes @mountinfo, which may be NULL. */
char *mounts_of_device(FILE *mountinfo, dev_t device);
/*
 * The full path, for the caller to free, of what has @path from the root of the file system on
 * @device; or NULL if no mount shows it. With no @path it is the mount point. This closes
 * @mountinfo, which may be NULL.
 */
char *mounts_full_path(FILE *mountinfo, dev_t device, const char *path);

#endif
