/* SPDX-License-Identifier: GPL-2.0-only */
/* A sleeping application's stack, by the rules that the module was taught. */
#ifndef KONTEND_DESCRIBE_APP_STACK_H
#define KONTEND_DESCRIBE_APP_STACK_H

#include "describe/sleep.h"

struct kontend_stack_sample {
	struct kontend_stack_sample_record record;
	u64 rest[KONTEND_MAX_STACK_DEPTH + KONTEND_STACK_SAMPLE_BYTES / sizeof(u64)];
};

bool kontend_app_stack_is_idle(struct kontend_walk_cache *cache, struct pt_regs *regs);
u64 kontend_app_stack_recall(struct kontend_walk_cache *cache, struct pt_regs *regs,
			     unsigned int depth);
u64 kontend_app_stack_id(const struct kontend_sleep *sleep);
void kontend_app_stack_walk(struct kontend_sleep *sleep, const struct mm_struct *mm);
void kontend_app_stack_sample(const struct kontend_sleep *sleep, u64 id,
			      struct kontend_stack_sample *sample);
void kontend_app_stack_give(const struct kontend_sleep *sleep, u64 sample_id,
			    struct kontend_wait *wait);

#endif
