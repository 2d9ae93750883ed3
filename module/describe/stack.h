/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel stacks, leaf first. */
#ifndef KONTEND_DESCRIBE_STACK_H
#define KONTEND_DESCRIBE_STACK_H

#include <linux/percpu.h>

#include "describe/frame_cache.h"
#include "describe/frame_pointers.h"
#include "wait.h"

struct task_struct;

int kontend_stack_init(void);
void kontend_stack_exit(void);
void kontend_stack_get_info(struct kontend_info *info);

DECLARE_PER_CPU(unsigned long, kontend_stacks_cached);
extern bool kontend_check_stacks;

void kontend_stack_unwind(struct kontend_wait *wait, const struct kontend_origin *origin,
			  unsigned int depth);
void kontend_stack_check(const struct kontend_wait *wait, const struct kontend_origin *origin,
			 unsigned int depth);

/* Give @wait the current stack, from the function that took the lock. Inside the guard. */
static __always_inline void kontend_stack_save(struct kontend_wait *wait,
					       const struct kontend_origin *origin,
					       unsigned int depth)
{
	if (unlikely(!kontend_frame_cache_walk(wait, origin, depth))) {
		kontend_stack_unwind(wait, origin, depth);
		return;
	}
	raw_cpu_inc(kontend_stacks_cached);
	/* This parameter may change at any time. */
	if (unlikely(data_race(kontend_check_stacks)))
		kontend_stack_check(wait, origin, depth);
}

unsigned int kontend_stack_save_sleeper(struct task_struct *task, u64 *frames, unsigned int depth);
unsigned int kontend_stack_trim(u64 *frames, unsigned int nr_frames);

#endif
