/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* From a sleep's system call and marks to its lock. This header is not installed. */
#ifndef KONTEND_SHARED_SLEEP_MARKS_H
#define KONTEND_SHARED_SLEEP_MARKS_H

#include <linux/kontend_sleep.h>

#include "shared/lock_types.h"

/* The type of a sleep that was @type by its inner frames, if the next frame has @mark. */
static inline unsigned int kontend_apply_mark(const struct kontend_sleep_call *call,
					      unsigned int type, unsigned int mark)
{
	if (mark == KONTEND_MARK_NONE || !call->by_marks)
		return type;
	return mark == KONTEND_MARK_CONDITION ? call->condition_type : mark;
}

/* Is @call a wait in glibc's rwlock? Its futexes are its third and fourth words. */
static inline int kontend_is_glibc_rwlock(const struct kontend_sleep_call *call, unsigned int type)
{
	return (type == KONTEND_LOCK_PTHREAD_RWLOCK_READ ||
		type == KONTEND_LOCK_PTHREAD_RWLOCK_WRITE) &&
	       (call->value == 2 || call->value == 3);
}

/* The address of the lock of @type behind @call's futex, or 0 if the futex does not tell. */
static inline __u64 kontend_futex_lock(const struct kontend_sleep_call *call, unsigned int type)
{
	if ((KONTEND_RUNTIME_TYPES | 1U << KONTEND_LOCK_SLEEP) >> type & 1)
		return 0;
	/* musl's mutex begins with its type. glibc sets the top bit only in shared futexes. */
	if (type == KONTEND_LOCK_PTHREAD_MUTEX && !call->shared && call->value >> 31)
		return call->futex - 4;
	return kontend_is_glibc_rwlock(call, type) ? (call->futex & ~7ULL) - 8 : call->futex;
}

#endif
