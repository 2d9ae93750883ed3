/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The throttling of the cgroups that have a CPU quota. A cgroup is known to matter only once a wait
 * has shown it, so all are read now and then, and one's log begins with its last few readings.
 */
#ifndef SOURCE_COUNTERS_QUOTAS_H
#define SOURCE_COUNTERS_QUOTAS_H

#include "source/counters/series.h"

struct quotas;

/* The counters of cpu.stat, in any cgroup. */
extern const struct counter_kind throttled_kind, throttled_ns_kind;

/* @mount must outlive the result. If it is NULL, there is nothing to sample. */
struct quotas *quotas_new(const char *mount);
void quotas_free(struct quotas *quotas);

/* Log the cgroup at @path, from the mount point, and those above it. */
void quotas_want(struct quotas *quotas, const char *path);
void quotas_want_all(struct quotas *quotas);
/* Never log the cgroup @id, since the caller does. */
void quotas_leave_out(struct quotas *quotas, uint64_t id);

/* Find the cgroups that have a quota, and read them. Returns true if there is any. */
bool quotas_survey(struct quotas *quotas);
/* Log those that are wanted. This surveys again when that is due, but never once closing. */
int quotas_sample(struct quotas *quotas, const struct sample_writer *writer);

#endif
