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
unsigned long kontend_type_slots[KONTEND_NR_KERNEL_LOCK_TYPES] __read_mostly;
unsigned long kontend_annotation_slots __read_mostly;
DEFINE_STATIC_KEY_FALSE(kontend_annotating);
EXPORT_SYMBOL_GPL(kontend_annotating);

/*
 * What the listeners need between them, so that a wait does not have to ask each. It covers a
 * listener from before its bits are set in kontend_type_slots until its pointer is NULL.
 */
static struct needs {
	unsigned long by_task; /* these three are sets of slots */
	unsigned long user_stacks;
	unsigned long urgent;
	u64 epoch;
	unsigned int depth;
	unsigned int user_depth;
} needs __read_mostly;

static DEFINE_MUTEX(slots_mutex);
static unsigned long occupied;

static void update_needs(void)
{
	struct needs sum = {};
	unsigned int slot;

	for (slot = 0; slot < KONTEND_MAX_LISTENERS; slot++) {
		const struct kontend_listener *listener = rcu_dereference_protected(
			kontend_listeners[slot], lockdep_is_held(&slots_mutex));

		if (!listener)
			continue;
		__assign_bit(slot, &sum.by_task, listener->filter.by_task);
		__assign_bit(slot, &sum.user_stacks, listener->shape.user_depth);
		__assign_bit(slot, &sum.urgent, kontend_sink_is_urgent(listener));
		sum.depth = max(sum.depth, listener->shape.depth);
		sum.user_depth = max(sum.user_depth, listener->shape.user_depth);
	}
	WRITE_ONCE(needs.by_task, sum.by_task);
	WRITE_ONCE(needs.user_stacks, sum.user_stacks);
	WRITE_ONCE(needs.urgent, sum.urgent);
	WRITE_ONCE(needs.depth, sum.depth);
	WRITE_ONCE(needs.user_depth, sum.user_depth);
}

int kontend_dispatch_add(struct kontend_listener *listener)
{
	unsigned int type;

	mutex_lock(&slots_mutex);
	listener->slot = ffz(occupied);
	if (listener->slot >= KONTEND_MAX_LISTENERS) {
		mutex_unlock(&slots_mutex);
		return -EUSERS;
	}
	set_bit(listener->slot, &occupied);
	listener->epoch = needs.epoch + 1;
	WRITE_ONCE(needs.epoch, listener->epoch);
	rcu_assign_pointer(kontend_listeners[listener->slot], listener);
	update_needs();
	mutex_unlock(&slots_mutex);

	/* Pairs with the acquire in kontend_dispatch_slots(). */
	smp_mb__before_atomic();
	for (type = 0; type < KONTEND_NR_KERNEL_LOCK_TYPES; type++) {
		if (listener->filter.type_mask & BIT(type))
			set_bit(listener->slot, &kontend_type_slots[type]);
	}
	if (listener->shape.flags & KONTEND_CONFIG_ANNOTATIONS) {
		set_bit(listener->slot, &kontend_annotation_slots);
		static_branch_inc(&kontend_annotating);
	}
	return 0;
}

/* When this returns, no CPU is using @listener. */
void kontend_dispatch_remove(struct kontend_listener *listener)
{
	unsigned int type;

	if (test_and_clear_bit(listener->slot, &kontend_annotation_slots))
		static_branch_dec(&kontend_annotating);
	for (type = 0; type < KONTEND_NR_KERNEL_LOCK_TYPES; type++)
		clear_bit(listener->slot, &kontend_type_slots[type]);

	mutex_lock(&slots_mutex);
	RCU_INIT_POINTER(kontend_listeners[listener->slot], NULL);
	mutex_unlock(&slots_mutex);
	synchronize_rcu();

	/* Only now can the slot be reused, so its next epoch is beyond any that a wait noted. */
	mutex_lock(&slots_mutex);
	update_needs();
	clear_bit(listener->slot, &occupied);
	mutex_unlock(&slots_mutex);
}

unsigned int kontend_dispatch_count(void)
{
	return hweight_long(READ_ONCE(occupied));
}

/* Those of @slots whose filters let @task through. */
static noinline unsigned long filter_by_task(unsigned long slots, struct task_struct *task)
{
	unsigned long left;

	for (left = slots & READ_ONCE(needs.by_task); left; left &= left - 1) {
		const struct kontend_listener *listener =
			rcu_dereference_sched(kontend_listeners[__ffs(left)]);

		if (!listener || !kontend_filter_wants_task(&listener->filter, task))
			slots &= ~BIT(__ffs(left));
	}
	return slots;
}

/* Take what must be known of a wait's start, once for all who want it. */
void kontend_dispatch_describe(struct kontend_wait *wait, const struct kontend_origin *origin,
			       unsigned long slots)
{
	unsigned int depth = READ_ONCE(needs.depth);

	if (unlikely(slots & READ_ONCE(needs.by_task))) {
		slots = filter_by_task(slots, wait->task);
		if (!slots)
			return;
	}
	wait->listeners = slots;
	wait->epoch = READ_ONCE(needs.epoch);
	if (slots & READ_ONCE(needs.urgent))
		wait->urgent = true;

	/* The holder first: it may be gone by the end of a slow unwind. */
	kontend_holder_describe(&wait->record.key, wait->task);
	if (likely(depth))
		kontend_stack_save(wait, origin, depth);
	if (unlikely(slots & READ_ONCE(needs.user_stacks)) && wait->task)
		wait->nr_user =
			kontend_user_stack_save(wait->user_frames, READ_ONCE(needs.user_depth));
	kontend_task_describe(&wait->record.key.waiter, wait->task);
	kontend_class_describe(&wait->record.key, wait->task);

	if (!kontend_type_spins(wait->record.key.type))
		return;
	do {
		const struct kontend_listener *listener =
			rcu_dereference_sched(kontend_listeners[__ffs(slots)]);

		if (likely(listener))
			kontend_sink_prepare(listener, wait);
		slots &= slots - 1;
	} while (slots);
}
