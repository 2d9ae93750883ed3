/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Passes through the slow path on a free lock of our own, to learn who sees them and what
 * that costs. The caller keeps the source attached, and two trials apart.
 */
#ifndef KONTEND_SOURCE_TRIAL_H
#define KONTEND_SOURCE_TRIAL_H

#include <linux/types.h>

unsigned int kontend_trial_who_sees(bool native);
u64 kontend_trial_cost_ns(unsigned long slots);

#endif
