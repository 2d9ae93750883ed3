// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler throttles a group on one CPU at a time, along with all groups below it. A group
 * counts as out of quota from the first CPU on. Its address is that of its cgroup's state, and is
 * only ever compared. CPUs race for an entry, at worst for a wrong time.
 */
#include "describe/throttles.h"

#include <linux/cgroup.h>
#include <linux/hash.h>

#include "clock.h"

#define GROUP_BITS 9

static struct throttle {
	const void *group;
	u64 began; /* 0 unless it is throttled now */
	u64 from, until; /* the last time that it was; @from is 0 if that was not seen */
	u64 earlier_until;
} throttles[1 << GROUP_BITS];

u64 kontend_throttles_last_end __cacheline_aligned;
struct kontend_task_notes kontend_throttle_notes;

static struct throttle *claim(const void *group)
{
	struct throttle *throttle = &throttles[hash_ptr(group, GROUP_BITS)];

	if (throttle->group != group)
		*throttle = (struct throttle){ group };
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

/*
 * Returns the entry of @task's outermost group whose throttling ended after @since, or with 0 goes
 * on; or NULL. That is the group whose quota it was.
 */
static const struct throttle *find_outermost(struct task_struct *task, u64 since, u64 *cgroup_id)
{
	const struct throttle *found = NULL;
#ifdef CONFIG_CFS_BANDWIDTH
	struct cgroup_subsys_state *css;

	/* Real-time tasks have no quota. */
	if (READ_ONCE(task->prio) < MAX_RT_PRIO)
		return NULL;
	for (css = task_css(task, cpu_cgrp_id); css; css = css->parent) {
		const struct throttle *throttle = &throttles[hash_ptr(css, GROUP_BITS)];

		if (READ_ONCE(throttle->group) != css ||
		    !(since ? READ_ONCE(throttle->until) > since : READ_ONCE(throttle->began)))
			continue;
		found = throttle;
		*cgroup_id = css->cgroup->root == task_dfl_cgroup(task)->root ?
				     cgroup_ino(css->cgroup) :
				     0;
	}
#endif
	return found;
}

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
	return find_outermost(task, 0, cgroup_id) || KONTEND_THROTTLES_TASKS;
}
