/* SPDX-License-Identifier: GPL-2.0-only */
/* The stack of a thread that is letting go of a lock. */
#ifndef KONTEND_BLAME_HOLDER_STACK_H
#define KONTEND_BLAME_HOLDER_STACK_H

#include "wait.h"

u64 kontend_holder_stack_save(const struct kontend_origin *origin, bool is_kernel_lock,
			      u64 held_ticks);

size_t kontend_holder_stacks_bytes(void);
int kontend_holder_stacks_alloc(void);
void kontend_holder_stacks_free(void);

#endif
