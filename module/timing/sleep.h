/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing the waits that may sleep, and so may end on another CPU. Only threads have them. */
#ifndef KONTEND_TIMING_SLEEP_H
#define KONTEND_TIMING_SLEEP_H

#include "wait.h"

void kontend_sleep_begin(const void *lock, unsigned int type, bool spinning,
			 const struct kontend_origin *origin);
void kontend_sleep_end(const void *lock, int result);

#endif
