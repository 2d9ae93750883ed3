// SPDX-License-Identifier: GPL-2.0-only
/* An instrumented module for tests. Write "SCENARIO NUMBER" to /proc/kontend_annotated. */
#include <linux/delay.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "scenarios.h"

static const struct {
	const char *name;
	int (*run)(u64 argument);
} scenarios[] = {
	{ "pairs", annotated_pairs },
	{ "sleeping_pair", annotated_sleeping_pair },
	{ "operations", annotated_operations },
	{ "summary", annotated_summary },
	{ "many_timers", annotated_many_timers },
	{ "cost", annotated_cost },
	{ "vocabulary", annotated_vocabulary },
	{ "levels", annotated_levels },
	{ "long_messages", annotated_long_messages },
	{ "flood", annotated_flood },
	{ "nmis", annotated_nmis },
	{ "oops", annotated_oops },
	{ "names", annotated_names },
	{ "count", annotated_count },
	{ "profilers", annotated_profilers },
};

/* Also declared in timers.c. */
KONTEND_TIMER(shared, "declared in two files");

KONTEND_TIMER_QUIET(lingering, "measures before and after the exit function");

static bool has_exited;

static int linger(const char *text, const struct kernel_param *parameter)
{
	KONTEND_TIMER_BEGIN(lingering);
	KONTEND_TIMER_ADD(lingering, 1);
	while (!READ_ONCE(has_exited))
		msleep(20);
	/* Time for kontend.ko to hear of it. */
	msleep(200);
	KONTEND_TIMER_END(lingering);
	return 0;
}

module_param_call(linger, linger, NULL, NULL, 0200);
MODULE_PARM_DESC(linger, "A write returns only after the module's exit function");

static ssize_t run(struct file *file, const char __user *text, size_t bytes, loff_t *position)
{
	char line[64] = "", name[32];
	u64 argument = 0;
	unsigned int i;

	if (copy_from_user(line, text, min(bytes, sizeof(line) - 1)))
		return -EFAULT;
	if (sscanf(line, "%31s %llu", name, &argument) < 1)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(name, scenarios[i].name))
			return scenarios[i].run(argument) ?: (ssize_t)bytes;
	}
	return -EINVAL;
}

static const struct proc_ops operations = { .proc_write = run };

static int __init annotated_init(void)
{
	KONTEND_TIMER_ADD(shared, 1);
	return proc_create(KBUILD_MODNAME, 0200, NULL, &operations) ? 0 : -ENOMEM;
}

static void __exit annotated_exit(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
	KONTEND_TIMER_ADD(shared, 100);
	WRITE_ONCE(has_exited, true);
}

module_init(annotated_init);
module_exit(annotated_exit);

MODULE_DESCRIPTION("Instrumented code for kontend's tests");
MODULE_LICENSE("GPL");
