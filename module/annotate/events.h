/* SPDX-License-Identifier: GPL-2.0-only */
/* Instrumented code's way into the recorders' rings. */
#ifndef KONTEND_ANNOTATE_EVENTS_H
#define KONTEND_ANNOTATE_EVENTS_H

#include <linux/atomic.h>
#include <linux/types.h>

/* These two sleep. */
int kontend_events_alloc(void);
void kontend_events_free(void);

void kontend_events_interval(u32 name, u64 start_ns, u64 end_ns, unsigned int level);
void kontend_events_counter(u32 name, const atomic64_t *value);

#endif
