/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The throttling and pressure of the targets' cgroups, from their files. */
#ifndef SOURCE_COUNTERS_CGROUP_COUNTERS_H
#define SOURCE_COUNTERS_CGROUP_COUNTERS_H

#include "source/counters/series.h"

struct cgroup_counters;

struct cgroup_counters *cgroup_counters_new(void);
void cgroup_counters_free(struct cgroup_counters *cgroups);

/* @path is from the mount point. One that is there already, or does not exist, is ignored. */
void cgroup_counters_add(struct cgroup_counters *cgroups, const char *path);
int cgroup_counters_list(const struct cgroup_counters *cgroups, const struct sample_writer *writer);
int cgroup_counters_sample(struct cgroup_counters *cgroups, const struct sample_writer *writer);

#endif
