/* SPDX-License-Identifier: GPL-2.0-only */
/* Listing the open waits and their holders. */
#ifndef KONTEND_DEVICE_WAITERS_H
#define KONTEND_DEVICE_WAITERS_H

#include "recorder/recorder.h"

int kontend_waiters_read(struct kontend_read_waiters *request,
			 const struct kontend_recorder *recorder, struct pid_namespace *reader_ns);

#endif
