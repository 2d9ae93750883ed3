/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The application's part of a stack that the module took. */
#ifndef NAMES_APP_STACKS_H
#define NAMES_APP_STACKS_H

#include "names/stacks.h"

struct app_stack {
	uint32_t pid; /* 0 if unknown */
	const uint64_t *addresses; /* where the thread ran, and then return addresses */
	size_t count;
	bool is_release; /* the thread was letting go of a lock */
};

/* Add @stack's frames to @list, and leave room for one more. Returns false if not all fit. */
bool app_stack_add(struct names *names, const struct app_stack *stack, struct frame_list *list);
/*
 * The same for an empty @list, from the code that took or released a lock of @type. This also sets
 * @named's caller and lock.
 */
bool app_stack_add_from_caller(struct names *names, const struct app_stack *stack,
			       unsigned int type, struct frame_list *list,
			       struct named_stack *named);

#endif
