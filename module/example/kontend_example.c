// SPDX-License-Identifier: GPL-2.0-only
/*
 * An instrumented module. Two threads serve requests from one table, until it is unloaded:
 *
 *	insmod kontend_example.ko
 *	kontend timers
 *	kontend stat --by interval,lock -d 1
 *	rmmod kontend_example; dmesg | tail
 */
#include <kontend/trace.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/mutex.h>

static unsigned int hold_us = 2000;
module_param(hold_us, uint, 0444);
MODULE_PARM_DESC(hold_us, "How long a request keeps the table; 0 runs at full speed");

KONTEND_TIMER(queue, "waiting for the table");
KONTEND_TIMER(work, "working on the table");

static DEFINE_MUTEX(example_table_lock);
static struct task_struct *servers[2];

static noinline void example_update_table(u64 request)
{
	KONTEND_FUNCTION();

	KONTEND_TIMER_BEGIN(queue);
	mutex_lock(&example_table_lock);
	KONTEND_TIMER_END_AND_BEGIN(queue, work);
	kontend_log_entry(KONTEND_NAME("update"), request, hold_us);
	if (hold_us)
		fsleep(hold_us);
	mutex_unlock(&example_table_lock);
	KONTEND_TIMER_END(work);
}

static int example_serve(void *unused)
{
	u64 request;

	for (request = 0; !kthread_should_stop(); request++) {
		KONTEND_SCOPE("request");

		kontend_log("request %llu arrives", request);
		KONTEND_COUNTER_ADD("in flight", 1);
		example_update_table(request);
		KONTEND_COUNTER_ADD("in flight", -1);
		cond_resched();
	}
	return 0;
}

static int __init example_init(void)
{
	servers[0] = kthread_run(example_serve, NULL, "example/0");
	if (IS_ERR(servers[0]))
		return PTR_ERR(servers[0]);
	servers[1] = kthread_run(example_serve, NULL, "example/1");
	if (IS_ERR(servers[1]))
		kthread_stop(servers[0]);
	return PTR_ERR_OR_ZERO(servers[1]);
}

static void __exit example_exit(void)
{
	kthread_stop(servers[0]);
	kthread_stop(servers[1]);
}

module_init(example_init);
module_exit(example_exit);

MODULE_DESCRIPTION("An example of instrumenting a module with kontend");
MODULE_LICENSE("GPL");
