/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths of version 2 cgroups, kept after they are removed. Ids are never reused. */
#ifndef NAMES_CGROUPS_H
#define NAMES_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

struct cgroups;

/* Where the hierarchy is mounted, for the caller to free; or NULL. */
char *cgroups_find_mount(void);
/* Is @controller, such as "cpu", on a version 1 hierarchy? */
bool cgroups_v1_has(const char *controller);
/* Does the machine divide its CPUs or its memory by version 1 cgroups? */
bool cgroups_are_v1(void);

struct cgroups *cgroups_new(void);
void cgroups_free(struct cgroups *cgroups);

/* The kernel has announced a new cgroup, at @path from the hierarchy's true root. */
void cgroups_created(struct cgroups *cgroups, uint64_t id, const char *path);
/* The id of the cgroup that thread @tid is in now, or 0. */
uint64_t cgroups_of_thread(const struct cgroups *cgroups, uint32_t tid);
/*
 * From the mount point, or "(cgroup ID)" if unknown. Where cgroups_are_v1(), the root says nothing
 * of a thread's place, and is "(cgroup v1)". The result lasts as long as @cgroups.
 */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id);

#endif
