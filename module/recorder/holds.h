/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding a hold to the tables of the recorders that blame. */
#ifndef KONTEND_RECORDER_HOLDS_H
#define KONTEND_RECORDER_HOLDS_H

#include "blame/ledger.h"

void kontend_dispatch_hold(const struct kontend_wait *wait, u64 id,
			   const struct kontend_holder *holder, struct kontend_hold hold);

#endif
