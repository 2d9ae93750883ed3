/* SPDX-License-Identifier: GPL-2.0-only */
/* Which waits a recorder wants, as far as can be told when they begin. */
#ifndef KONTEND_RECORDER_FILTER_H
#define KONTEND_RECORDER_FILTER_H

#include <linux/kontend.h>
#include <linux/sched.h>

struct kontend_filter {
	u32 type_mask; /* the lock types that are wanted */
	bool by_task;
	struct cgroup *cgroup;
	/* This has a bit for each process id in the initial namespace, updated at every fork. */
	unsigned long *processes;
	unsigned int nr_threads;
	struct pid *threads[KONTEND_MAX_FILTER_IDS];
};

int kontend_filter_init(struct kontend_filter *filter, const struct kontend_config *config,
			u32 type_mask);
void kontend_filter_destroy(struct kontend_filter *filter);
size_t kontend_filter_bytes(const struct kontend_config *config);
bool kontend_filter_wants_task(const struct kontend_filter *filter, struct task_struct *task);

/* Needs RCU, or interrupts off. @task is NULL for a wait in an interrupt. */
static __always_inline bool kontend_filter_wants(const struct kontend_filter *filter,
						 unsigned int type, struct task_struct *task)
{
	return (filter->type_mask & BIT(type)) &&
	       (!filter->by_task || kontend_filter_wants_task(filter, task));
}

#endif
