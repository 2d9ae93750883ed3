/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a scan that finds where an open wait's holder is now. It may sleep. */
#ifndef KONTEND_DEVICE_HOLDERS_H
#define KONTEND_DEVICE_HOLDERS_H

#include "describe/app_stack.h"

/* The most that one holder adds to a batch. */
#define KONTEND_HOLDER_SCAN_BYTES                                                           \
	(sizeof(struct kontend_stack_sample) + sizeof(struct kontend_holder_stack_record) + \
	 2 * KONTEND_MAX_STACK_DEPTH * sizeof(u64))

struct kontend_holder_scan;

struct kontend_holder_scan *kontend_holder_scan_create(struct pid_namespace *reader_ns);
int kontend_holder_scan_add(struct kontend_holder_scan *scan, u32 tid,
			    const struct kontend_waiter_record *waiter,
			    struct kontend_batch *batch);

#endif
