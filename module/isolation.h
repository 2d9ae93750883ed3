/* SPDX-License-Identifier: GPL-2.0-only */
/* A CPU is isolated if the scheduler or the tick leaves it alone. Then so does the module. */
#ifndef KONTEND_ISOLATION_H
#define KONTEND_ISOLATION_H

#include <linux/rcupdate.h>
#include <linux/sched/isolation.h>

static inline bool kontend_has_isolated_cpus(void)
{
	return housekeeping_enabled(HK_TYPE_DOMAIN) || housekeeping_enabled(HK_TYPE_TICK);
}

static inline bool kontend_cpu_is_isolated(unsigned int cpu)
{
	bool is;

	rcu_read_lock();
	is = !housekeeping_cpu(cpu, HK_TYPE_DOMAIN) || !housekeeping_cpu(cpu, HK_TYPE_TICK);
	rcu_read_unlock();
	return is;
}

#endif
