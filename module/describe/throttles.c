// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler throttles a group on one CPU at a time, along with all groups below it. A group
 * counts as out of quota from the first CPU on. It begins with its cgroup's state, whose serial
 * number no later group has. CPUs race for an entry, at worst for a wrong time.
 */
#include "describe/throttles.h"

#include <linux/cgroup.h>
#include <linux/hash.h>

#include "clock.h"

#define GROUP_BITS 9
/* The scheduler keeps this value of a task's on_rq to itself. */
#define TASK_ON_RQ_QUEUED 1

static struct throttle {
	u64 serial;
	u64 began; /* 0 unless it is throttled now */
	u64 from, until; /* the last time that it was; @from is 0 if that was not seen */
	u64 earlier_until;
} throttles[1 << GROUP_BITS];

u64 kontend_throttles_last_end __cacheline_aligned;
struct kontend_task_notes kontend_throttle_notes;

static struct throttle *claim(const struct cgroup_subsys_state *group)
{
#ifdef CONFIG_CGROUPS
	u64 serial = group->serial_nr;
#else
	u64 serial = 0;
#endif
	struct throttle *throttle = &throttles[hash_64(serial, GROUP_BITS)];

	if (throttle->serial != serial)
		*throttle = (struct throttle){ serial };
	return throttle;
}

void kontend_throttles_begin(const void *group)
{
	struct throttle *throttle = claim(group);

	throttle->began = throttle->began ?: kontend_clock_read();
}

void kontend_throttles_end(const void *group)
{
	struct throttle *throttle = claim(group);
	u64 now = kontend_clock_read();

	if (throttle->began) {
		throttle->earlier_until = throttle->until;
		throttle->from = throttle->began;
		throttle->began = 0;
	}
	throttle->until = now;
	WRITE_ONCE(kontend_throttles_last_end, now);
}

/* The hooks are gone, so what is throttled now would seem to stay so. */
void kontend_throttles_forget(void)
{
	memset(throttles, 0, sizeof(throttles));
}

#ifdef CONFIG_CFS_BANDWIDTH

static u64 id_of_group(const struct cgroup_subsys_state *css, struct task_struct *member)
{
	return css->cgroup->root == task_dfl_cgroup(member)->root ? cgroup_ino(css->cgroup) : 0;
}

/*
 * Returns the entry of @task's outermost group whose throttling ended after @since, or with 0 goes
 * on; or NULL. That is the group whose quota it was.
 */
static const struct throttle *find_outermost(struct task_struct *task, u64 since, u64 *cgroup_id)
{
	const struct throttle *found = NULL;
	struct cgroup_subsys_state *css;

	/* Real-time tasks have no quota. */
	if (READ_ONCE(task->prio) < MAX_RT_PRIO)
		return NULL;
	for (css = task_css(task, cpu_cgrp_id); css; css = css->parent) {
		const struct throttle *throttle = &throttles[hash_64(css->serial_nr, GROUP_BITS)];

		if (READ_ONCE(throttle->serial) != css->serial_nr ||
		    !(since ? READ_ONCE(throttle->until) > since : READ_ONCE(throttle->began)))
			continue;
		found = throttle;
		*cgroup_id = id_of_group(css, task);
	}
	return found;
}

static bool is_queued(const struct task_struct *task)
{
	return READ_ONCE(task->on_rq) == TASK_ON_RQ_QUEUED && READ_ONCE(task->se.on_rq);
}

/*
 * A throttled group leaves its parent's run queue, while @task stays on the group's. This shows a
 * throttling that no hook saw begin.
 */
static bool is_in_dequeued_group(struct task_struct *task, u64 *cgroup_id)
{
	struct cgroup_subsys_state *css = task_css(task, cpu_cgrp_id);
	const struct sched_entity *group;

	if (!is_queued(task))
		return false;
	/* The scheduler marks a task as queued after it has queued its groups. */
	smp_rmb();
	for (group = READ_ONCE(task->se.parent); css && group && READ_ONCE(group->on_rq);
	     group = group->parent)
		css = css->parent;
	/* It dequeues a task before its groups. */
	smp_rmb();
	if (!css || !group || !is_queued(task))
		return false;
	*cgroup_id = id_of_group(css, task);
	return true;
}

#else

static const struct throttle *find_outermost(struct task_struct *task, u64 since, u64 *cgroup_id)
{
	return NULL;
}

static bool is_in_dequeued_group(struct task_struct *task, u64 *cgroup_id)
{
	return false;
}

#endif

/* Was @task, which is about to run, throttled while it has waited for that @since then? */
bool kontend_throttles_find(struct task_struct *task, u64 since, struct kontend_throttling *found)
{
	const struct throttle *throttle;

	if (KONTEND_THROTTLES_TASKS &&
	    !kontend_note_holds(&kontend_throttle_notes, task, task->nivcsw))
		return false;
	throttle = find_outermost(task, since, &found->cgroup_id);
	if (!throttle)
		return false;
	/* It may have had no turn in the short times between several. */
	found->from = READ_ONCE(throttle->earlier_until) > since ?
			      since :
			      max(since, READ_ONCE(throttle->from));
	found->until = READ_ONCE(throttle->until);
	return true;
}

/* Does a quota keep the runnable @task from a CPU now? Needs RCU. */
bool kontend_throttles_stop(struct task_struct *task, u64 *cgroup_id)
{
	*cgroup_id = 0;
	if (KONTEND_THROTTLES_TASKS && !kontend_task_is_throttled(task))
		return false;
	return find_outermost(task, 0, cgroup_id) || KONTEND_THROTTLES_TASKS ||
	       is_in_dequeued_group(task, cgroup_id);
}
