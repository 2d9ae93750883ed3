/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's locks that no tracepoint reports. Their waiters sleep uninterruptibly. */
#ifndef KONTEND_DESCRIBE_SLEEP_KERNEL_H
#define KONTEND_DESCRIBE_SLEEP_KERNEL_H

#include "describe/sleep.h"
#include "describe/sleep_place.h"

/* The functions that kontend_sleep_kernel_outer() looks for are within this many frames. */
#define KONTEND_OUTER_FRAMES 10

bool kontend_sleep_kernel_describe(struct kontend_sleep *sleep, enum kontend_place place);
bool kontend_percpu_rwsem_has_readers(unsigned long address);
void kontend_sleep_kernel_outer(struct kontend_sleep *sleep, const u64 *frames,
				unsigned int nr_frames);

#endif
