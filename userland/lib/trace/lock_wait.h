/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A wait's record, put together on the waiter's stack. This runs inside allocators and signal
 * handlers: nothing here allocates or is a cancellation point. It may change errno.
 */
#ifndef LIB_TRACE_LOCK_WAIT_H
#define LIB_TRACE_LOCK_WAIT_H

#include <stdbool.h>
#include <stdint.h>

#include "layout/wait_record.h"

struct app_wait {
	struct app_wait_record record;
	/* The record's objects follow the last frame that is used. */
	uint64_t frames[KONTEND_MAX_STACK_DEPTH +
			APP_WAIT_MAX_OBJECTS * sizeof(struct app_object) / sizeof(uint64_t)];
};

/* Start @wait, with the stack from the return address @caller outwards. */
void kontend_wait_begin(struct app_wait *wait, unsigned int type, const void *lock,
			const void *caller);
/* Add what only a ring's reader needs: the thread's name, and the files of its addresses. */
void kontend_wait_describe(struct app_wait *wait);
/* Write a wait that has been described to the thread's ring. @error is an errno, or 0. */
void kontend_wait_write(struct app_wait *wait, uint64_t wait_ns, uint64_t spin_ns, int error);

/*
 * Show readers that the calling thread has been in the wait @record since @start_ns, in place of
 * any other; its ring gets a wait only when that ends. The record must fit a struct app_open_wait.
 * A signal handler must not interrupt one of these two calls with another.
 */
void kontend_open_wait_show(const struct kontend_record *record, uint64_t start_ns);
void kontend_open_wait_hide(void);

/* Describe the file that @address is in. Returns false if there is none. */
bool kontend_find_object(uint64_t address, struct app_object *object);

#endif
