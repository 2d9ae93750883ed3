// SPDX-License-Identifier: GPL-2.0-only
#include "control/unload.h"

#include <linux/capability.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "control/totals.h"
#include "isolation.h"
#include "recorder/dispatch.h"
#include "source/stragglers.h"

#define PATIENCE (3 * HZ)

static bool autoloaded;
module_param(autoloaded, bool, 0644);
MODULE_PARM_DESC(autoloaded, "The last kontend command to finish may unload the module");

/* The caller's open device holds one reference. */
static bool is_in_use(void)
{
#ifdef CONFIG_MODULE_UNLOAD
	return module_refcount(THIS_MODULE) > 1 || kontend_dispatch_count();
#else
	return true;
#endif
}

static int find_obstacle(struct kontend_unload *unload, struct pid_namespace *pid_ns)
{
	struct task_struct *thread;
	int cpu;

	for_each_online_cpu(cpu) {
		if (!(unload->flags & KONTEND_UNLOAD_DISTURB) && kontend_cpu_is_isolated(cpu)) {
			unload->obstacle = KONTEND_OBSTACLE_ISOLATED_CPU;
			unload->cpu = cpu;
			return 0;
		}
	}

	/* Threads come first, since looking at them disturbs nothing. */
	thread = kontend_straggling_thread(jiffies + PATIENCE);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (thread) {
		unload->obstacle = KONTEND_OBSTACLE_BUSY_THREAD;
		unload->cpu = task_cpu(thread);
		unload->tid = task_pid_nr_ns(thread, pid_ns);
		get_task_comm(unload->comm, thread);
		put_task_struct(thread);
		return 0;
	}

	cpu = kontend_straggling_cpu(jiffies + PATIENCE);
	if (cpu >= 0) {
		unload->obstacle = KONTEND_OBSTACLE_BUSY_CPU;
		unload->cpu = cpu;
	}
	return 0;
}

int kontend_unload_prepare(struct kontend_unload *unload, struct pid_namespace *pid_ns)
{
	int err;

	if (unload->flags & ~KONTEND_UNLOAD_DISTURB)
		return -EINVAL;
	if (!capable(CAP_SYS_MODULE))
		return -EPERM;
	*unload = (struct kontend_unload){ .flags = unload->flags };
	if (is_in_use()) {
		unload->obstacle = KONTEND_OBSTACLE_IN_USE;
		return 0;
	}
	err = find_obstacle(unload, pid_ns);
	/* A user may have come meanwhile. */
	if (is_in_use() ||
	    (unload->obstacle && READ_ONCE(autoloaded) && !kontend_totals_rest(is_in_use)))
		unload->obstacle = KONTEND_OBSTACLE_IN_USE;
	return err;
}
