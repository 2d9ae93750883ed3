// SPDX-License-Identifier: GPL-2.0-only
/* The whole vocabulary, switched off. It loads without kontend.ko, unless an argument is run. */
#define KONTEND_DISABLE
#include <kontend/trace.h>

KONTEND_TIMER(one, "gone");
KONTEND_TIMER_QUIET(two, "gone");

static int __init disabled_init(void)
{
	struct kontend_profiler *profiler;
	int evaluated = 0;

	KONTEND_FUNCTION();
	KONTEND_SCOPE(evaluated++ ? "a" : "b");
	KONTEND_ACCUMULATOR(one);
	KONTEND_ACCUMULATOR(two);
	KONTEND_TIMER_BEGIN(one);
	KONTEND_TIMER_END_AND_BEGIN(one, two);
	KONTEND_TIMER_END(two);
	KONTEND_TIMER_ADD(one, evaluated++);
	KONTEND_TIMER_MERGE(one, two);
	KONTEND_TIMER_PRINT(one);
	KONTEND_ACCUMULATOR_BEGIN(one);
	KONTEND_ACCUMULATOR_END_AND_BEGIN(one, two);
	KONTEND_ACCUMULATOR_END(two);
	KONTEND_ACCUMULATOR_STORE(one);
	KONTEND_FUNCTION_ENTER();
	KONTEND_FUNCTION_EXIT();
	KONTEND_INTERVAL("interval", evaluated++, 2);
	KONTEND_COUNTER_ADD("counter", evaluated++);
	KONTEND_COUNTER_SET("counter", evaluated++);
	kontend_log("%d", evaluated++);
	kontend_log_message(0, "", evaluated++);
	kontend_log_entry(KONTEND_NAME("type"), evaluated++, 0);
	kontend_reset();
	kontend_print_timers();
	if (!kontend_profiler_new(&profiler))
		kontend_profiler_free(profiler);
	return evaluated ? -EDOM : 0;
}

static void __exit disabled_exit(void)
{
}

module_init(disabled_init);
module_exit(disabled_exit);

MODULE_DESCRIPTION("Instrumented code for kontend's tests, with KONTEND_DISABLE");
MODULE_LICENSE("GPL");
