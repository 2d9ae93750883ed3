/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a scan that lists the waits which only the scheduler shows. It may sleep. */
#ifndef KONTEND_DEVICE_SLEEPS_H
#define KONTEND_DEVICE_SLEEPS_H

#include "device/holders.h"
#include "recorder/recorder.h"

/* The most that one thread adds to a batch, apart from its holder. */
#define KONTEND_SLEEP_SCAN_BYTES                                                      \
	(sizeof(struct kontend_stack_sample) + sizeof(struct kontend_waiter_record) + \
	 3 * KONTEND_MAX_STACK_DEPTH * sizeof(u64))

struct kontend_sleep_scan;

struct kontend_sleep_scan *kontend_sleep_scan_create(const struct kontend_recorder *recorder,
						     const struct kontend_wait_format *format,
						     struct kontend_holder_scan *holders,
						     bool has_table);
int kontend_sleep_scan_add(struct kontend_sleep_scan *scan, struct task_struct *task,
			   struct kontend_batch *batch);
bool kontend_sleep_scan_needs_rules(const struct kontend_sleep_scan *scan);

#endif
