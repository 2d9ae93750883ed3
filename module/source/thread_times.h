/* SPDX-License-Identifier: GPL-2.0-only */
/* Following the states of a recorder's threads, for KONTEND_CONFIG_THREAD_TIMES. */
#ifndef KONTEND_SOURCE_THREAD_TIMES_H
#define KONTEND_SOURCE_THREAD_TIMES_H

#include "recorder/recorder.h"

/* These do nothing for a recorder without that flag. The caller holds the recorder's mutex. */
int kontend_thread_times_start(struct kontend_recorder *recorder);
void kontend_thread_times_stop(struct kontend_recorder *recorder);

int kontend_thread_times_read(struct kontend_recorder *recorder,
			      struct kontend_thread_times *times);

#endif
