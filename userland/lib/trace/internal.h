/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the lock waits and the shim need of the instrumentation. Nothing here calls malloc(), takes
 * a pthread lock, is a cancellation point or changes errno, and all of it works in a signal handler
 * and before any constructor has run. The same is true of kontend_time_ns() and kontend_name_n().
 */
#ifndef LIB_TRACE_INTERNAL_H
#define LIB_TRACE_INTERNAL_H

#include <stdbool.h>

#include "layout/shard_sum.h"

/*
 * Set up the calling thread's ring, so that writing to it later is quick. Returns false if there is
 * none, or the threshold is KONTEND_LEVEL_OFF. True does not mean that anybody reads: a reader
 * leaves no trace in the memory, and may come later.
 */
bool kontend_ring_prepare(void);

/*
 * Copy @record to the calling thread's ring, or count it as dropped. Set its type and its
 * size, at most 8 KiB. Its CPU, thread, sequence number and time are filled in.
 */
void kontend_ring_write(const struct kontend_record *record);

/* Add a wait to the totals of @type, a KONTEND_LOCK_* from 16 to 31. It needs no ring. */
void kontend_waits_add(unsigned int type, uint64_t wait_ns);

/* Count a wait that is not even in the totals. This takes next to no stack. */
void kontend_waits_drop(void);

/* The totals of @type since the process started or was forked. */
void kontend_waits_sum(unsigned int type, struct shard_sum *sum);

/* The calling thread's id, and its process's. Neither takes a system call, once known. */
uint32_t kontend_thread_id(void);
uint32_t kontend_process_id(void);

#endif
