/* SPDX-License-Identifier: GPL-2.0-only */
/* Early waits: those of threads that were asleep on a lock before the module was loaded. */
#ifndef KONTEND_CONTROL_EARLY_WAITS_H
#define KONTEND_CONTROL_EARLY_WAITS_H

#include <linux/types.h>

/* The sources must be attached from before the first of these until after the second. */
int kontend_early_waits_init(void);
void kontend_early_waits_exit(void);

/* These two work in any context. The time counts from the loading, and never falls. */
unsigned int kontend_early_waits_open(unsigned int type);
u64 kontend_early_waits_ns(unsigned int type);

#endif
