/* SPDX-License-Identifier: GPL-2.0-only */
/* What the instrumented test module can be asked to do. Each returns 0 or a negative errno. */
#ifndef KONTEND_ANNOTATED_SCENARIOS_H
#define KONTEND_ANNOTATED_SCENARIOS_H

#include <kontend/trace.h>

int annotated_pairs(u64 count);
int annotated_sleeping_pair(u64 ms);
int annotated_operations(u64 unused);
int annotated_summary(u64 ns);
int annotated_many_timers(u64 count);
int annotated_cost(u64 unused);
int annotated_vocabulary(u64 ms);
int annotated_levels(u64 threshold);
int annotated_long_messages(u64 bytes);
int annotated_flood(u64 count);
int annotated_nmis(u64 count);
int annotated_oops(u64 address);
int annotated_names(u64 count);
int annotated_count(u64 times);
int annotated_profilers(u64 unused);

/* For the figures that only a module can see. A failure is in the kernel log. */
#define HOLDS(condition) \
	((condition) || (pr_err("%s:%d: not true: %s\n", __func__, __LINE__, #condition), false))

#endif
