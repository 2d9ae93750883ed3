/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a recorder's statistics out to user space. */
#ifndef KONTEND_DEVICE_STATS_H
#define KONTEND_DEVICE_STATS_H

#include "recorder/recorder.h"

int kontend_stats_read(struct kontend_recorder *recorder, struct kontend_read_stats *request,
		       struct pid_namespace *reader_ns);

#endif
