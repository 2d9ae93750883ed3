/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's stacks as a capture's. That of a wait starts at the code that wanted the lock. */
#ifndef NAMES_STACKS_H
#define NAMES_STACKS_H

#include "layout/capture_file.h"
#include "names/internal.h"

struct named_stack {
	uint32_t id;
	uint32_t caller; /* the name for a lock of which nothing else is known */
	uint32_t class_name; /* the name of the class that @caller is a method of, or 0 */
	bool is_vague; /* @caller is the lock's own code, since the frames go no further */
	uint32_t lock; /* the lock's name if the frames give it, else 0 */
	uint32_t pid; /* the process whose code named the frames; not the waiter's if that is gone */
};

/* Frame ids, with room for inlined functions. */
struct frame_list {
	size_t count;
	uint32_t ids[FILE_MAX_STACK_FRAMES];
};

/* The @stack of a wait with @key, in @record. */
struct named_stack stacks_name_wait(struct names *names, const struct kontend_record *record,
				    const struct kontend_key *key,
				    const struct kontend_stack *stack);
/* The id of the stack of @record's holder, from a module that gives only its kernel frames. */
uint32_t stacks_name_holder(struct names *names, const struct kontend_waiter_record *record);
/*
 * Cut the scheduler and the lock's own functions off the start of a sleeper's @stack. Returns
 * the KONTEND_LOCK_* that the innermost of them waits for, or -1 if there is none.
 */
int stacks_trim_sleeper(const struct names *names, const struct kontend_record *record,
			struct kontend_stack *stack);

#endif
