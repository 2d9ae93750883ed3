/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pressure of the targets' cgroups, and the throttling of those that matter to a wait. */
#ifndef SOURCE_COUNTERS_CGROUP_COUNTERS_H
#define SOURCE_COUNTERS_CGROUP_COUNTERS_H

#include "source/counters/series.h"

struct cgroup_counters;

struct cgroup_counters *cgroup_counters_new(void);
void cgroup_counters_free(struct cgroup_counters *cgroups);

/* @path is from the mount point. One that is there already, or does not exist, is ignored. */
void cgroup_counters_add(struct cgroup_counters *cgroups, const char *path);
/* Sample throttling in every cgroup that has a quota. */
void cgroup_counters_add_quotas(struct cgroup_counters *cgroups);
/* Sample it for the waiters and holders that @capture has gained since the last call. */
void cgroup_counters_add_waits(struct cgroup_counters *cgroups, const struct capture *capture);
/* Call these once the first cgroups have been added, and before the closing values. */
void cgroup_counters_start(struct cgroup_counters *cgroups);
void cgroup_counters_stop(struct cgroup_counters *cgroups);
int cgroup_counters_list(const struct cgroup_counters *cgroups, const struct sample_writer *writer);
int cgroup_counters_sample(struct cgroup_counters *cgroups, const struct sample_writer *writer);
/* After the closing values: log what was read of the cgroups that have been added since. */
int cgroup_counters_catch_up(struct cgroup_counters *cgroups, const struct sample_writer *writer);

#endif
