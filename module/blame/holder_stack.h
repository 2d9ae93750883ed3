/* SPDX-License-Identifier: GPL-2.0-only */
/* The stack of a thread that is letting go of a lock. */
#ifndef KONTEND_BLAME_HOLDER_STACK_H
#define KONTEND_BLAME_HOLDER_STACK_H

#include "wait.h"

u64 kontend_holder_stack_recall(const struct kontend_origin *origin, u32 hint);
u64 kontend_holder_stack_store(bool is_kernel_lock, u64 held_ticks);

/*
 * Store the current stack, and return its id. With no @origin it has no kernel frames. The @hint is
 * kontend_stack_hint()'s for the lock. Runs inside the guard, while a recorder blames.
 */
static __always_inline u64 kontend_holder_stack_save(const struct kontend_origin *origin, u32 hint,
						     bool is_kernel_lock, u64 held_ticks)
{
	return kontend_holder_stack_recall(origin, hint) ?:
		       kontend_holder_stack_store(is_kernel_lock, held_ticks);
}

size_t kontend_holder_stacks_bytes(void);
int kontend_holder_stacks_alloc(void);
void kontend_holder_stacks_free(void);

#endif
