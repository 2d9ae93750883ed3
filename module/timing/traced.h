/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing the traced waits that may sleep, and so may end on another CPU. */
#ifndef KONTEND_TIMING_TRACED_H
#define KONTEND_TIMING_TRACED_H

#include "wait.h"

void kontend_traced_begin(const void *lock, unsigned int type, const struct kontend_origin *origin);
void kontend_traced_mutex_spins(const void *lock, struct kontend_origin origin);
void kontend_traced_mutex_sleeps(const void *lock);
void kontend_traced_end(const void *lock, int result);

/* An rwsem's writer, outside what the tracepoints report. */
void kontend_traced_begin_unqueued(const void *sem, const struct kontend_origin *origin);
void kontend_traced_stop_spinning(const void *sem);
void kontend_traced_spin_again(void);

#endif
