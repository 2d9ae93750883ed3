/* SPDX-License-Identifier: GPL-2.0-only */
/* What the instrumented test module can be asked to do. Each returns 0 or a negative errno. */
#ifndef KONTEND_ANNOTATED_SCENARIOS_H
#define KONTEND_ANNOTATED_SCENARIOS_H

#include <kontend/trace.h>

#define SCENARIOS(X)     \
	X(pairs)         \
	X(sleeping_pair) \
	X(operations)    \
	X(summary)       \
	X(many_timers)   \
	X(cost)          \
	X(vocabulary)    \
	X(levels)        \
	X(long_messages) \
	X(flood)         \
	X(nmis)          \
	X(oops)          \
	X(names)         \
	X(count)         \
	X(profilers)

#define DECLARE_SCENARIO(name) int annotated_##name(u64 argument);
SCENARIOS(DECLARE_SCENARIO)

/* For the figures that only a module can see. A failure is in the kernel log. */
#define HOLDS(condition) \
	((condition) || (pr_err("%s:%d: not true: %s\n", __func__, __LINE__, #condition), false))

#endif
