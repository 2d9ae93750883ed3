// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/dispatch.h"

#include <linux/export.h>
#include <linux/mutex.h>

#include "describe/frame_hash.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "describe/user_stack.h"
#include "recorder/config.h"

/* About this many frames lie between the scheduler and the code that let go of a lock. */
#define WAKING_FRAMES 6
/* The store has room for these beside an application's. */
#define MAX_HOLDER_FRAMES 36U

struct kontend_recorder __rcu *kontend_recorders[KONTEND_MAX_RECORDERS] __read_mostly;
unsigned long kontend_type_recorders[BITS_PER_TYPE(u32)] __read_mostly;
unsigned long kontend_sleep_recorders __read_mostly;
unsigned long kontend_blame_recorders __read_mostly;
unsigned long kontend_annotation_recorders __read_mostly;
DEFINE_STATIC_KEY_FALSE(kontend_annotating);
EXPORT_SYMBOL_GPL(kontend_annotating);

struct kontend_needs kontend_needs __read_mostly;

static DEFINE_MUTEX(dispatch_mutex);
static unsigned long occupied;

/*
 * Must @recorder get each spin as it ends? Rings are read with no call that could settle a
 * spin first, and a thread's id must be translated before it is reused.
 */
static bool needs_commit_now(const struct kontend_recorder *recorder)
{
	return kontend_config_rings_take_waits(&recorder->config) ||
	       recorder->format.pid_ns != &init_pid_ns;
}

static void update_needs(void)
{
	/* A sleep's walk relies on this, even once its recorder has gone. */
	struct kontend_needs sum = { .app_depth = KONTEND_MARKED_FRAMES + 1 };
	unsigned int index;

	for (index = 0; index < KONTEND_MAX_RECORDERS; index++) {
		const struct kontend_recorder *recorder = rcu_dereference_protected(
			kontend_recorders[index], lockdep_is_held(&dispatch_mutex));

		if (!recorder)
			continue;
		__assign_bit(index, &sum.by_task, recorder->filter.by_task);
		__assign_bit(index, &sum.user_stacks, recorder->format.user_depth);
		__assign_bit(index, &sum.commit_now, needs_commit_now(recorder));
		sum.depth = max(sum.depth, recorder->format.depth);
		sum.user_depth = max(sum.user_depth, recorder->format.user_depth);
		sum.app_depth = max(sum.app_depth, recorder->format.app_depth);
	}
	WRITE_ONCE(kontend_needs.by_task, sum.by_task);
	WRITE_ONCE(kontend_needs.user_stacks, sum.user_stacks);
	WRITE_ONCE(kontend_needs.commit_now, sum.commit_now);
	WRITE_ONCE(kontend_needs.depth, sum.depth);
	WRITE_ONCE(kontend_needs.holder_depth, min(sum.depth + WAKING_FRAMES, MAX_HOLDER_FRAMES));
	WRITE_ONCE(kontend_needs.user_depth, sum.user_depth);
	WRITE_ONCE(kontend_needs.app_depth, sum.app_depth);
}

int kontend_dispatch_add(struct kontend_recorder *recorder)
{
	unsigned int type;

	mutex_lock(&dispatch_mutex);
	recorder->index = ffz(occupied);
	if (recorder->index >= KONTEND_MAX_RECORDERS) {
		mutex_unlock(&dispatch_mutex);
		return -EUSERS;
	}
	set_bit(recorder->index, &occupied);
	recorder->epoch = kontend_needs.epoch + 1;
	WRITE_ONCE(kontend_needs.epoch, recorder->epoch);
	rcu_assign_pointer(kontend_recorders[recorder->index], recorder);
	update_needs();
	mutex_unlock(&dispatch_mutex);

	/* Pairs with the acquire in kontend_dispatch_recorders(). */
	smp_mb__before_atomic();
	for (type = 0; type < ARRAY_SIZE(kontend_type_recorders); type++) {
		if (recorder->filter.type_mask & BIT(type))
			set_bit(recorder->index, &kontend_type_recorders[type]);
	}
	if (recorder->samples)
		set_bit(recorder->index, &kontend_sleep_recorders);
	if (recorder->format.blame)
		set_bit(recorder->index, &kontend_blame_recorders);
	if (recorder->format.flags & KONTEND_CONFIG_ANNOTATIONS) {
		set_bit(recorder->index, &kontend_annotation_recorders);
		static_branch_inc(&kontend_annotating);
	}
	return 0;
}

/* When this returns, no CPU is using @recorder. */
void kontend_dispatch_remove(struct kontend_recorder *recorder)
{
	unsigned int type;

	if (test_and_clear_bit(recorder->index, &kontend_annotation_recorders))
		static_branch_dec(&kontend_annotating);
	clear_bit(recorder->index, &kontend_sleep_recorders);
	clear_bit(recorder->index, &kontend_blame_recorders);
	for (type = 0; type < ARRAY_SIZE(kontend_type_recorders); type++)
		clear_bit(recorder->index, &kontend_type_recorders[type]);

	mutex_lock(&dispatch_mutex);
	RCU_INIT_POINTER(kontend_recorders[recorder->index], NULL);
	mutex_unlock(&dispatch_mutex);
	synchronize_rcu();

	/* Only now can the index be reused, so its next epoch is beyond any that a wait noted. */
	mutex_lock(&dispatch_mutex);
	update_needs();
	clear_bit(recorder->index, &occupied);
	mutex_unlock(&dispatch_mutex);
}

unsigned int kontend_dispatch_count(void)
{
	return hweight_long(READ_ONCE(occupied));
}

/* Returns those of @recorders whose filters match @task. */
noinline unsigned long kontend_dispatch_filter(unsigned long recorders, struct task_struct *task)
{
	unsigned long left;

	for (left = recorders & READ_ONCE(kontend_needs.by_task); left; left &= left - 1) {
		const struct kontend_recorder *recorder =
			rcu_dereference_sched(kontend_recorders[__ffs(left)]);

		if (!recorder || !kontend_filter_wants_task(&recorder->filter, task))
			recorders &= ~BIT(__ffs(left));
	}
	return recorders;
}

void __kontend_dispatch_prepare_rows(const struct kontend_wait *wait)
{
	unsigned long left;

	for (left = wait->recorders; left; left &= left - 1)
		kontend_recorder_prepare_row(rcu_dereference_sched(kontend_recorders[__ffs(left)]),
					     wait);
}

void __kontend_dispatch_end(const struct kontend_wait *wait, unsigned int bucket, bool is_spin,
			    bool commit_now)
{
	unsigned long left;

	for (left = wait->recorders; left; left &= left - 1)
		kontend_dispatch_end_to(__ffs(left), wait, bucket, is_spin, commit_now);
}

/*
 * Offer a sample of @sleep's stack to those of @recorders that want an application's locks.
 * Returns the ones that had room for it.
 */
unsigned long kontend_dispatch_sample(struct kontend_sleep *sleep, u64 id, unsigned long recorders)
{
	unsigned long takers = 0;

	if (sleep->key.type == KONTEND_LOCK_SLEEP && !kontend_sleep_may_be_lock(sleep))
		recorders &= kontend_dispatch_recorders(KONTEND_LOCK_SLEEP);
	for (; recorders; recorders &= recorders - 1) {
		const struct kontend_recorder *recorder =
			rcu_dereference_sched(kontend_recorders[__ffs(recorders)]);

		if (recorder && (recorder->filter.type_mask & KONTEND_APPLICATION_TYPES) &&
		    kontend_stack_samples_add(recorder->samples, sleep, id))
			takers |= BIT(__ffs(recorders));
	}
	return takers;
}

/* Offer a sample of a @holder's stack to the recorders that blame. Returns true if any had room. */
bool kontend_dispatch_sample_holder(const struct kontend_sleep *holder, u64 id)
{
	unsigned long recorders;
	bool taken = false;

	for (recorders = kontend_dispatch_blamers(); recorders; recorders &= recorders - 1) {
		const struct kontend_recorder *recorder =
			rcu_dereference_sched(kontend_recorders[__ffs(recorders)]);

		if (recorder && recorder->samples)
			taken |= kontend_stack_samples_add(recorder->samples, holder, id);
	}
	return taken;
}

/*
 * Do as kontend_dispatch_begin() for a sleep whose lock is known, and its application frames
 * too unless that lock is the kernel's. With no @origin it gets no kernel frames.
 */
void kontend_dispatch_describe_sleep(struct kontend_wait *wait, const struct kontend_origin *origin,
				     unsigned long recorders)
{
	unsigned int depth = READ_ONCE(kontend_needs.depth);
	u8 flags = wait->record.header.flags;

	wait->recorders = recorders;
	wait->epoch = READ_ONCE(kontend_needs.epoch);
	if (origin && likely(depth))
		kontend_stack_save(wait, origin, depth);
	else
		kontend_stack_set(wait, 0, 0, false);
	wait->record.header.flags |= flags | KONTEND_FLAG_SLEEP;
	/* Rows of sleeps are kept apart from those of traced waits, whose flags differ. */
	wait->kernel_hash += KONTEND_FLAG_SLEEP;
	if ((recorders & READ_ONCE(kontend_needs.user_stacks)) &&
	    kontend_type_in(wait->record.key.type, KONTEND_KERNEL_TYPES))
		kontend_user_stack_save(wait, READ_ONCE(kontend_needs.user_depth));
	kontend_task_describe(&wait->record.key.waiter, current);
}
