/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The dispatcher gives each wait to the enabled recorders that want it, inside the guard. A set of
 * recorders is a mask of their indexes.
 */
#ifndef KONTEND_RECORDER_DISPATCH_H
#define KONTEND_RECORDER_DISPATCH_H

#include <linux/jump_label.h>
#include <linux/rcupdate.h>

#include "recorder/add_wait.h"
#include "wait.h"

#define KONTEND_MAX_RECORDERS 32
/* This is the usual set of recorders. The hooks have code for it inline, and call out for others. */
#define KONTEND_FIRST_RECORDER BIT(0)

extern struct kontend_recorder __rcu *kontend_recorders[KONTEND_MAX_RECORDERS];
/* For each lock type, the set of recorders that want its waits. */
extern unsigned long kontend_type_recorders[BITS_PER_TYPE(u32)];
/* The set of recorders that want sleeps of some type. */
extern unsigned long kontend_sleep_recorders;
/* The set of recorders that want blame. */
extern unsigned long kontend_blame_recorders;
/* The set of recorders that want annotations, and whether it has any. */
extern unsigned long kontend_annotation_recorders;
DECLARE_STATIC_KEY_FALSE(kontend_annotating);

/*
 * What the enabled recorders need together, so that a wait does not have to look at each. It
 * covers a recorder from before its bits are set in kontend_type_recorders until its pointer is
 * NULL. So a depth can be 0 while a wait still has that recorder in its set.
 */
extern struct kontend_needs {
	unsigned long by_task; /* these three are sets of recorders */
	unsigned long user_stacks;
	unsigned long commit_now;
	u64 epoch;
	unsigned int depth;
	unsigned int holder_depth; /* of a holder's kernel frames */
	unsigned int user_depth;
	unsigned int app_depth; /* always more than KONTEND_MARKED_FRAMES */
} kontend_needs;

int kontend_dispatch_add(struct kontend_recorder *recorder);
void kontend_dispatch_remove(struct kontend_recorder *recorder);
unsigned int kontend_dispatch_count(void);

void __kontend_dispatch_end(const struct kontend_wait *wait, unsigned int bucket, bool is_spin,
			    bool commit_now);
void __kontend_dispatch_prepare_rows(const struct kontend_wait *wait);
unsigned long kontend_dispatch_filter(unsigned long recorders, struct task_struct *task);

unsigned long kontend_dispatch_sample(struct kontend_sleep *sleep, u64 id, unsigned long recorders);
bool kontend_dispatch_sample_holder(const struct kontend_sleep *holder, u64 id);
void kontend_dispatch_describe_sleep(struct kontend_wait *wait, const struct kontend_origin *origin,
				     unsigned long recorders);

/* Returns the recorders that want waits of @type. The set is valid while preemption is off. */
static __always_inline unsigned long kontend_dispatch_recorders(unsigned int type)
{
	/* Pairs with the barrier in kontend_dispatch_add(). */
	return smp_load_acquire(&kontend_type_recorders[type]);
}

/* Returns the recorders that want blame. While there are any, so is the memory of blame/. */
static __always_inline unsigned long kontend_dispatch_blamers(void)
{
	/* Pairs with the barrier in kontend_dispatch_add(). */
	return smp_load_acquire(&kontend_blame_recorders);
}

/* Returns the recorders that want some sleeps of the current task. Inside the guard. */
static __always_inline unsigned long kontend_dispatch_sleep_recorders(void)
{
	/* Pairs with the barrier in kontend_dispatch_add(). */
	unsigned long recorders = smp_load_acquire(&kontend_sleep_recorders);

	if (unlikely(recorders & READ_ONCE(kontend_needs.by_task)))
		return kontend_dispatch_filter(recorders, current);
	return recorders;
}

/* A wait can outlast its recorder, and a later recorder can have that index. */
static __always_inline bool kontend_recorder_saw(const struct kontend_recorder *recorder,
						 const struct kontend_wait *wait)
{
	/* Another task's wait may be changing, which its reader detects afterwards. */
	return recorder->epoch <= data_race(wait->epoch);
}

static __always_inline void kontend_dispatch_end_to(unsigned int index,
						    const struct kontend_wait *wait,
						    unsigned int bucket, bool is_spin,
						    bool commit_now)
{
	const struct kontend_recorder *recorder = rcu_dereference_sched(kontend_recorders[index]);

	if (unlikely(!recorder) ||
	    (is_spin && likely(kontend_recorder_add_spin(recorder, wait, bucket, commit_now))) ||
	    unlikely(!kontend_recorder_saw(recorder, wait)))
		return;
	if (is_spin)
		kontend_recorder_add_wait(recorder, wait, bucket);
	else
		__kontend_recorder_add_wait(recorder, wait, bucket);
}

/* The flags must be constants: the lock may be held by now, so each caller gets its own code. */
static __always_inline void kontend_dispatch_end(const struct kontend_wait *wait,
						 unsigned int bucket, bool is_spin, bool commit_now)
{
	if (likely(wait->recorders == KONTEND_FIRST_RECORDER))
		kontend_dispatch_end_to(0, wait, bucket, is_spin, commit_now);
	else if (wait->recorders)
		__kontend_dispatch_end(wait, bucket, is_spin, commit_now);
}

#endif
