/* SPDX-License-Identifier: GPL-2.0-only */
/* Waits that may sleep, and so end on another CPU. Only a thread has them. */
#ifndef KONTEND_SOURCE_SLEEP_H
#define KONTEND_SOURCE_SLEEP_H

#include "wait.h"

void kontend_sleep_begin(const void *lock, unsigned int type, bool spinning,
			 const struct kontend_origin *origin);
void kontend_sleep_end(const void *lock, int result);

#endif
