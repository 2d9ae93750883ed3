// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unregistering a callback waits until every task in the kernel has slept, which a busy one may not
 * do for minutes, and holds up all other users of ftrace meanwhile. So a callback that is stopped
 * only moves to a function that is never called, and stays registered until the module is unloaded.
 */
#include "source/callbacks.h"

#include <linux/rcupdate.h>

#ifdef CONFIG_DYNAMIC_FTRACE

struct kontend_callback kontend_callbacks[KONTEND_NR_CALLBACKS] __read_mostly;

static noinline void never_called(void)
{
	barrier();
}

static void unregister(struct kontend_callback *callback)
{
	if (callback->is_registered)
		unregister_ftrace_function(&callback->ops);
	callback->is_registered = false;
}

/* The caller has set @callback's filter. Without one, every function would be hooked. */
int kontend_callback_start(struct kontend_callback *callback, ftrace_func_t function,
			   unsigned long flags)
{
	int err = 0;

	if (!callback->is_registered) {
		callback->ops.func = function;
		callback->ops.flags |= flags;
		err = register_ftrace_function(&callback->ops);
		callback->is_registered = !err;
	}
	/* Pairs with the acquire in kontend_callback_is_on(). */
	smp_store_release(&callback->is_on, !err);
	return err;
}

/* This also undoes a filter. Calls that are under way go on. */
void kontend_callback_park(struct kontend_callback *callback)
{
	WRITE_ONCE(callback->is_on, false);
	if (ftrace_set_filter_ip(&callback->ops, (unsigned long)never_called, 0, 1))
		unregister(callback);
}

/* Park @callback, and wait for the calls that have preemption off. */
void kontend_callback_stop(struct kontend_callback *callback)
{
	kontend_callback_park(callback);
	synchronize_rcu();
}

/* All are stopped. When this returns, no task is inside any, or on its way in. */
void kontend_callbacks_exit(void)
{
	unsigned int i;

	for (i = 0; i < KONTEND_NR_CALLBACKS; i++) {
		unregister(&kontend_callbacks[i]);
		ftrace_free_filter(&kontend_callbacks[i].ops);
	}
}

#endif
