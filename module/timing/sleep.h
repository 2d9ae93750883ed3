/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Timing the waits that only the scheduler shows. A sleep is described on its way into the
 * scheduler, where no lock is held. It lasts from when its task leaves the CPU until it is back.
 */
#ifndef KONTEND_TIMING_SLEEP_H
#define KONTEND_TIMING_SLEEP_H

#include <linux/percpu.h>

#include "describe/sleep_call.h"

/* If this is false, the CPU's task has no sleep. Whoever sees that task leave clears it. */
DECLARE_PER_CPU(bool, kontend_current_sleeps);

bool kontend_sleep_is_known_idle(enum kontend_call_kind kind);
void kontend_sleep_prepare(unsigned long ip, unsigned long sp, unsigned long bp,
			   enum kontend_call_kind kind);
void kontend_sleep_leave_cpu(struct kontend_wait *wait, unsigned int state, bool preempted);
void kontend_sleep_regain_cpu(struct kontend_wait *wait);
void kontend_sleep_interrupted(const struct task_struct *task);

int kontend_sleeps_alloc(void);
void kontend_sleeps_free(void);
void kontend_sleeps_settle(void);
bool kontend_sleep_is_over(const struct kontend_wait *copy);
u64 kontend_sleeps_age_ns(const struct task_struct *task);

#endif
