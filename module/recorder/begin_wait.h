/* SPDX-License-Identifier: GPL-2.0-only */
/* Saving what must be known of a wait's start, once for all the recorders that want it. */
#ifndef KONTEND_RECORDER_BEGIN_WAIT_H
#define KONTEND_RECORDER_BEGIN_WAIT_H

#include "describe/holder.h"
#include "describe/known_stacks.h"
#include "describe/object.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "describe/user_stack.h"
#include "recorder/dispatch.h"

static __always_inline void kontend_dispatch_prepare_rows(const struct kontend_wait *wait)
{
	if (likely(wait->recorders == KONTEND_FIRST_RECORDER))
		kontend_recorder_prepare_row(rcu_dereference_sched(kontend_recorders[0]), wait);
	else
		__kontend_dispatch_prepare_rows(wait);
}

/* @wait has its lock and @type, and is @task's. @is_spin is a constant. Runs inside the guard. */
static __always_inline void kontend_dispatch_begin(struct kontend_wait *wait, unsigned int type,
						   struct task_struct *task,
						   const struct kontend_origin *origin,
						   unsigned long recorders, bool is_spin)
{
	struct kontend_key *key = &wait->record.key;
	unsigned int depth;

	if (unlikely(recorders & READ_ONCE(kontend_needs.by_task)))
		recorders = kontend_dispatch_filter(recorders, task);
	wait->recorders = recorders;
	wait->nr_user = 0;
	if (!recorders) {
		wait->object_id = 0;
		kontend_stack_set(wait, 0, 0, false);
		return;
	}
	wait->epoch = READ_ONCE(kontend_needs.epoch);
	if (is_spin && unlikely(recorders & READ_ONCE(kontend_needs.commit_now)))
		wait->commit_now = true;

	/*
	 * The holder comes first, since it may be gone by the end of a slow unwind. Nothing ever
	 * writes one into a spin's key.
	 */
	BUILD_BUG_ON(KONTEND_KERNEL_SPINNING_TYPES & KONTEND_OWNED_TYPES);
	if (is_spin) {
		kontend_waiter_describe(&key->waiter, task);
	} else {
		kontend_holder_describe(key, type);
		kontend_task_describe(&key->waiter, task);
	}
	wait->object_id = kontend_object_describe(key, task);

	depth = READ_ONCE(kontend_needs.depth);
	if (unlikely(!depth))
		kontend_stack_set(wait, 0, 0, false);
	else if (is_spin)
		kontend_stack_save(wait, origin, depth);
	else
		kontend_stack_recall(wait, origin, kontend_stack_hint(key), false, depth);
	if (unlikely(wait->recorders & READ_ONCE(kontend_needs.user_stacks)) && wait->task)
		kontend_user_stack_save(wait, READ_ONCE(kontend_needs.user_depth));
	if (is_spin)
		kontend_dispatch_prepare_rows(wait);
}

#endif
