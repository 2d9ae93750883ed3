/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's ftrace callbacks. Each has one user, which serialises its calls. */
#ifndef KONTEND_SOURCE_CALLBACKS_H
#define KONTEND_SOURCE_CALLBACKS_H

#include <linux/ftrace.h>
#include <linux/preempt.h>

#ifdef CONFIG_DYNAMIC_FTRACE

enum {
	KONTEND_CALLBACK_SLOW_PATH,
	KONTEND_CALLBACK_CALLCHAIN,
	KONTEND_CALLBACK_RWSEM,
	KONTEND_CALLBACK_SCHEDULE,
	KONTEND_CALLBACK_UNLOCKS,
	KONTEND_NR_CALLBACKS,
};

extern struct kontend_callback {
	struct ftrace_ops ops;
	bool is_registered;
	bool is_on;
} kontend_callbacks[KONTEND_NR_CALLBACKS];

int kontend_callback_start(struct kontend_callback *callback, ftrace_func_t function,
			   unsigned long flags);
void kontend_callback_park(struct kontend_callback *callback);
void kontend_callback_stop(struct kontend_callback *callback);
void kontend_callbacks_exit(void);

/*
 * A task that was preempted on its way into @callback can arrive after that has been stopped. So it
 * asks this first, and keeps preemption off for as long as it relies on the answer.
 */
static __always_inline bool kontend_callback_is_on(const struct kontend_callback *callback)
{
	/* Pairs with the release in kontend_callback_start(). */
	return likely(smp_load_acquire(&callback->is_on));
}

#else

static inline void kontend_callbacks_exit(void)
{
}

#endif

#endif
