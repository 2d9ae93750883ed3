/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's side of the live source: a recorder's statistics, rings and open waits.
 * Every failure but a sink's is explained before it is returned. A kernel with no device,
 * as an all-zero one is, has nothing to tell and never fails.
 */
#ifndef SOURCE_MODULE_KERNEL_H
#define SOURCE_MODULE_KERNEL_H

#include "source/context.h"
#include "source/module/device.h"

struct kernel {
	struct kontend *device;
	/* private: */
	struct live_context *context;
	struct kontend_reader *reader; /* NULL without events */
	struct annotations *annotations; /* NULL without a device */
	uint64_t collect_interval_ns;
	uint64_t next_collect_ns;
	bool sleepers_gone; /* the last scan found no wait that the module had not seen begin */
	uint64_t missed; /* without statistics, the recorder's count at the last period's end */
};

/* False, after a message, if the device is out of reach. */
bool kernel_open(struct kernel *kernel, struct live_context *context, enum device_mode mode);
void kernel_close(struct kernel *kernel);

/* Set up a recorder with as much of the context's configuration as this module knows. */
int kernel_configure(struct kernel *kernel);
/* Use the resident recorder instead, and put its configuration in the context. */
int kernel_attach_resident(struct kernel *kernel);
/* Copy what the resident recorder's rings hold now, for one pass. */
int kernel_freeze_rings(struct kernel *kernel);

int kernel_start(struct kernel *kernel);
int kernel_stop(struct kernel *kernel);

/* Readable when the rings want a pass; or -1. */
int kernel_fd(const struct kernel *kernel);
/* When to come back, for a pass and kernel_collect_if_due(), even if it is not. */
uint64_t kernel_deadline_ns(const struct kernel *kernel, uint64_t now_ns);
bool kernel_is_crowded(const struct kernel *kernel);

/* As kontend_reader_next_until(). Give each record to kernel_pass_record(). */
int kernel_next_record(struct kernel *kernel, uint64_t horizon_ns,
		       const struct kontend_record **record);
int kernel_pass_record(struct kernel *kernel, const struct kontend_record *record,
		       struct capture_sink *sink);

/* These add to the pending period. Empty the kernel's small tables, if it is time. */
int kernel_collect_if_due(struct kernel *kernel);
/* The period is ending: take its statistics, and what it could not see. */
int kernel_collect(struct kernel *kernel);
/* The resident recorder's statistics, which were kept for *@duration_ns. */
int kernel_collect_resident(struct kernel *kernel, bool clear, uint64_t *duration_ns);
/* What modules' timers have measured since they were last collected or skipped. */
int kernel_collect_timers(struct kernel *kernel);
int kernel_skip_timers(struct kernel *kernel);

/* Pass on the open waits. Unless @thorough, stop looking for those older than the hooks. */
int kernel_pass_waiters(struct kernel *kernel, struct capture_sink *sink, bool thorough);

#endif
