/* SPDX-License-Identifier: GPL-2.0-only */
/* Between the source and those who listen. Waits pass through here inside the guard. */
#ifndef KONTEND_DISPATCH_H
#define KONTEND_DISPATCH_H

#include <linux/rcupdate.h>

#include "recorder/sink.h"
#include "totals.h"
#include "wait.h"

#define KONTEND_MAX_LISTENERS 32

extern struct kontend_listener __rcu *kontend_listeners[KONTEND_MAX_LISTENERS];

int kontend_dispatch_add(struct kontend_listener *listener);
void kontend_dispatch_remove(struct kontend_listener *listener);
unsigned int kontend_dispatch_count(void);

void kontend_dispatch_begin(struct kontend_wait *wait, const struct kontend_origin *origin);
void kontend_dispatch_deliver(const struct kontend_wait *wait, unsigned long listeners,
			      const struct kontend_outcome *outcome);

static __always_inline void kontend_dispatch_sleep_end(const struct kontend_wait *wait,
						       const struct kontend_outcome *outcome)
{
	kontend_totals_add(wait->key.type, outcome->wait_ns, kontend_bucket(outcome->wait_ns));
	kontend_dispatch_deliver(wait, wait->listeners, outcome);
}

/*
 * The spinlock is held by now, and others may be spinning for it. So the usual
 * case, where each listener found its row when the wait began, calls nothing.
 */
static __always_inline void kontend_dispatch_spin_end(const struct kontend_wait *wait, u64 end,
						      u64 wait_ns)
{
	unsigned int bucket = kontend_bucket(wait_ns);
	unsigned long listeners;

	kontend_totals_add(wait->key.type, wait_ns, bucket);

	for (listeners = wait->listeners; listeners; listeners &= listeners - 1) {
		const struct kontend_listener *listener =
			rcu_dereference_sched(kontend_listeners[__ffs(listeners)]);

		if (unlikely(!listener ||
			     !kontend_sink_add_prepared(listener, wait, wait_ns, bucket))) {
			struct kontend_outcome outcome = { end, wait_ns, wait_ns };

			kontend_dispatch_deliver(wait, listeners, &outcome);
			return;
		}
	}
}

#endif
