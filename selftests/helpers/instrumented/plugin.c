// SPDX-License-Identifier: GPL-2.0-only
/* An instrumented library for loader.c. */
#include <kontend/trace.h>

KONTEND_TIMER(plugin, "of a library that is gone");

void run_plugin(void)
{
	KONTEND_FUNCTION();
	KONTEND_TIMER_ADD(plugin, 1000000);
}
