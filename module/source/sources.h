/* SPDX-License-Identifier: GPL-2.0-only */
/* Each source is attached to the kernel only while something needs it. All of these sleep. */
#ifndef KONTEND_SOURCE_SOURCES_H
#define KONTEND_SOURCE_SOURCES_H

#include <linux/types.h>

struct kontend_sources_health {
	u32 hook; /* KONTEND_HOOK_* */
	u32 blind; /* KONTEND_BLIND_* */
	u64 missed; /* since the module was loaded */
};

int kontend_sources_get(u32 types);
void kontend_sources_put(u32 types);
bool kontend_sources_hold(void);
void kontend_sources_release(void);
void kontend_sources_settle(u32 types);
int kontend_sources_measure(unsigned long recorders, u64 *wait_ns);
struct kontend_sources_health kontend_sources_check(void);

#endif
