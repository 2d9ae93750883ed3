/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names the module's records and hands them to the sinks. While naming is deferred, they go to the
 * backlogs instead.
 */
#ifndef SOURCE_MODULE_KERNEL_RECORDS_H
#define SOURCE_MODULE_KERNEL_RECORDS_H

#include "source/module/kernel_state.h"

/* These two are callbacks for the library and for backlog_replay(). @data is the struct kernel. */
int kernel_take_row(const struct kontend_record *record, void *data);
int kernel_take_waiter(const struct kontend_record *record, void *data);

int kernel_take_event(struct kernel *kernel, const struct kontend_record *record);

#endif
