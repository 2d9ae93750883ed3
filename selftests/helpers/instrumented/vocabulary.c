// SPDX-License-Identifier: GPL-2.0-only
/* Every macro of <kontend/trace.h>, in the part of C that is C++ too. Prints what it evaluated. */
#include <kontend/trace.h>

KONTEND_TIMER(loud, "printed at exit");
KONTEND_TIMER(idle, "never used");
KONTEND_TIMER_QUIET(quiet, "not printed");

static int evaluated;

static int evaluate(void)
{
	return ++evaluated;
}

static void use_timers(void)
{
	KONTEND_ACCUMULATOR(loud);
	KONTEND_ACCUMULATOR(quiet);
	KONTEND_TIMER_BEGIN(loud);
	KONTEND_TIMER_END_AND_BEGIN(loud, quiet);

	KONTEND_TIMER_END(quiet);
	KONTEND_ACCUMULATOR_BEGIN(loud);
	KONTEND_ACCUMULATOR_END_AND_BEGIN(loud, quiet);
	KONTEND_ACCUMULATOR_END(quiet);
	KONTEND_ACCUMULATOR_STORE(loud);
	KONTEND_ACCUMULATOR_STORE(quiet);
	KONTEND_TIMER_ADD(loud, evaluate());
	KONTEND_TIMER_MERGE(quiet, loud);
	KONTEND_TIMER_PRINT(idle);
}

static void use_events(void)
{
	KONTEND_FUNCTION();
	KONTEND_SCOPE("scope");
	KONTEND_SCOPE_LEVEL("detail", KONTEND_LEVEL_DEBUG);
	uint64_t start_ns = kontend_time_ns();

	KONTEND_FUNCTION_ENTER();
	KONTEND_INTERVAL("interval", start_ns, start_ns + evaluate());
	KONTEND_INTERVAL_LEVEL("detail", 0, evaluate(), KONTEND_LEVEL_DEBUG);
	KONTEND_COUNTER_ADD("counter", evaluate());
	KONTEND_COUNTER_SET("counter", evaluate());
	kontend_log("%d", evaluate());
	kontend_log_message(KONTEND_NAME("type"), "0123456789", evaluate());
	kontend_log_entry(KONTEND_NAME("type"), evaluate(), 0);
	kontend_reset();
	KONTEND_FUNCTION_EXIT();
}

int main(void)
{
	use_timers();
	use_events();
	printf("%d\n", evaluated);
	return 0;
}
