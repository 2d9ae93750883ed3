/* SPDX-License-Identifier: GPL-2.0-only */
/* One timer: measuring, adding up and printing. Safe in any context, except where noted. */
#ifndef KONTEND_ANNOTATE_TIMER_H
#define KONTEND_ANNOTATE_TIMER_H

#include <kontend/trace.h>
#include <linux/irq_work.h>

struct kontend_figures {
	u64 total_ns;
	u64 min_ns; /* U64_MAX until there is a measurement */
	u64 max_ns;
	u64 buckets[KONTEND_NR_BUCKETS];
};

/* Even the members' names are part of the symbol versions that instrumented modules depend on. */
struct kontend_timer {
	/* Changed only by this_cpu operations, which neither an NMI nor a migration can tear. */
	struct kontend_figures __percpu *shares;
	struct irq_work print_work;
	u32 name;
	u32 description;

	/* The rest belongs to the list in timers.c. */
	struct list_head node;
	struct rcu_head rcu;
	struct module *owner; /* NULL once the module's exit function has run */
	u32 owner_name;
	u32 id;
	u32 flags;
};

/* These three sleep. */
int kontend_timer_init(struct kontend_timer *timer);
void kontend_timer_flush(struct kontend_timer *timer);
void kontend_timer_destroy(struct kontend_timer *timer);

void kontend_timer_sum(const struct kontend_timer *timer, struct kontend_figures *sum);

#endif
