/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a task's cgroup can be in a capture, other than a path below the root. */
#ifndef CAPTURE_CGROUP_PATH_H
#define CAPTURE_CGROUP_PATH_H

#include <stdbool.h>
#include <string.h>

/* This stands for the root where version 1 cgroups divide the machine. */
#define CGROUP_V1 "(cgroup v1)"

/* Does @path set a task apart from others, so that it is worth a mention? */
static inline bool cgroup_path_tells(const char *path)
{
	return *path && strcmp(path, "/") != 0 && strcmp(path, CGROUP_V1) != 0;
}

#endif
