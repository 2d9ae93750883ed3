/* SPDX-License-Identifier: GPL-2.0-only */
/* The source of spinlock waits: the best hook on the slow path that works on this kernel. */
#ifndef KONTEND_SOURCE_SLOW_PATH_H
#define KONTEND_SOURCE_SLOW_PATH_H

#include <linux/types.h>

int kontend_slow_path_init(void);
u32 kontend_slow_path_check(void);

#endif
