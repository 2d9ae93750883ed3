// SPDX-License-Identifier: GPL-2.0-only
#include "dispatch.h"

#include <linux/export.h>
#include <linux/mutex.h>

#include "describe/class.h"
#include "describe/holder.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "describe/user_stack.h"

struct kontend_listener __rcu *kontend_listeners[KONTEND_MAX_LISTENERS] __read_mostly;
unsigned long kontend_occupied_slots __read_mostly;
unsigned long kontend_annotation_slots __read_mostly;
DEFINE_STATIC_KEY_FALSE(kontend_annotating);
EXPORT_SYMBOL_GPL(kontend_annotating);

static DEFINE_MUTEX(slots_mutex);
static u64 last_epoch;

int kontend_dispatch_add(struct kontend_listener *listener)
{
	int err = 0;

	mutex_lock(&slots_mutex);
	listener->slot = ffz(kontend_occupied_slots);
	if (listener->slot < KONTEND_MAX_LISTENERS) {
		listener->epoch = ++last_epoch;
		listener->urgent = kontend_sink_is_urgent(listener);
		rcu_assign_pointer(kontend_listeners[listener->slot], listener);
		set_bit(listener->slot, &kontend_occupied_slots);
	} else {
		err = -EUSERS;
	}
	mutex_unlock(&slots_mutex);

	if (!err && (listener->shape.flags & KONTEND_CONFIG_ANNOTATIONS)) {
		set_bit(listener->slot, &kontend_annotation_slots);
		static_branch_inc(&kontend_annotating);
	}
	return err;
}

/* When this returns, no CPU is using @listener. */
void kontend_dispatch_remove(struct kontend_listener *listener)
{
	if (test_and_clear_bit(listener->slot, &kontend_annotation_slots))
		static_branch_dec(&kontend_annotating);
	RCU_INIT_POINTER(kontend_listeners[listener->slot], NULL);
	synchronize_rcu();
	/* Only now can the slot be reused, so its next epoch is beyond any that a wait noted. */
	clear_bit(listener->slot, &kontend_occupied_slots);
}

unsigned int kontend_dispatch_count(void)
{
	return hweight_long(READ_ONCE(kontend_occupied_slots));
}

/* Take what must be known of a wait's start, once for all who want it. */
void kontend_dispatch_describe(struct kontend_wait *wait, const struct kontend_origin *origin,
			       unsigned long slots)
{
	unsigned long wanted = 0;
	const struct kontend_listener *listener;
	struct task_struct *task = wait->task;
	unsigned int depth = 0, user_depth = 0;
	u64 epoch = 0;

	for (; slots; slots &= slots - 1) {
		listener = rcu_dereference_sched(kontend_listeners[__ffs(slots)]);
		if (!listener ||
		    !kontend_filter_wants(&listener->filter, wait->record.key.type, task))
			continue;
		wanted |= slots & -slots;
		wait->urgent |= listener->urgent;
		epoch = max(epoch, listener->epoch);
		depth = max(depth, listener->shape.depth);
		user_depth = max(user_depth, listener->shape.user_depth);
	}
	if (!wanted)
		return;
	wait->listeners = wanted;
	wait->epoch = epoch;

	kontend_task_describe(&wait->record.key.waiter, task);
	kontend_class_describe(&wait->record.key, task);
	kontend_holder_describe(&wait->record.key, task);
	if (depth)
		kontend_stack_save(wait, origin, depth);
	if (unlikely(user_depth) && task)
		wait->nr_user = kontend_user_stack_save(wait->user_frames, user_depth);

	if (!kontend_type_spins(wait->record.key.type))
		return;
	for (; wanted; wanted &= wanted - 1) {
		listener = rcu_dereference_sched(kontend_listeners[__ffs(wanted)]);
		if (likely(listener))
			kontend_sink_prepare(listener, wait);
	}
}
