/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel stacks of plain frames, and an unwinder that knows their sizes. */
#ifndef BENCH_NATIVE_MADE_UP_STACKS_H
#define BENCH_NATIVE_MADE_UP_STACKS_H

#include "wait.h"

#define STACK_FRAMES 16

struct made_up_stack {
	void *memory;
	struct kontend_origin origin;
	u64 frames[STACK_FRAMES];
};

void make_up_stack(struct made_up_stack *stack);

#endif
