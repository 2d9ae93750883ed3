/* SPDX-License-Identifier: GPL-2.0-only */
/* Who is waiting right now, and behind whom. */
#ifndef KONTEND_WAITERS_H
#define KONTEND_WAITERS_H

#include "recorder/recorder.h"

int kontend_waiters_read(struct kontend_read_waiters *request,
			 const struct kontend_recorder *recorder, struct pid_namespace *reader_ns);

#endif
