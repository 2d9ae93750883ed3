/* SPDX-License-Identifier: GPL-2.0-only */
/* The source is attached to the kernel while someone needs it. All of these sleep. */
#ifndef KONTEND_SOURCE_ATTACH_H
#define KONTEND_SOURCE_ATTACH_H

#include <linux/types.h>

struct kontend_source_health {
	u32 hook; /* KONTEND_HOOK_* */
	u32 blind; /* KONTEND_BLIND_* */
	u64 missed; /* since the module was loaded */
};

int kontend_source_init(void);
int kontend_source_get(void);
bool kontend_source_get_if_attached(void);
void kontend_source_put(void);
void kontend_source_settle(void);
int kontend_source_measure(unsigned long slots, u64 *wait_ns);
struct kontend_source_health kontend_source_check(void);

#endif
