/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel stacks, leaf first. */
#ifndef KONTEND_DESCRIBE_STACK_H
#define KONTEND_DESCRIBE_STACK_H

#include "wait.h"

struct task_struct;

int kontend_stack_init(void);
void kontend_stack_exit(void);
void kontend_stack_get_info(struct kontend_info *info);

void kontend_stack_save(struct kontend_wait *wait, const struct kontend_origin *origin,
			unsigned int depth);
unsigned int kontend_stack_save_sleeper(struct task_struct *task, u64 *frames, unsigned int depth);
unsigned int kontend_stack_trim(u64 *frames, unsigned int nr_frames);

#endif
