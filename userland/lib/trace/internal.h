/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What lib/trace offers to the rest of the library. Nothing here calls malloc(), takes a
 * pthread lock, is a cancellation point or changes errno, and all of it works in a signal
 * handler and before any constructor has run. So do kontend_time_ns() and kontend_name_n().
 */
#ifndef LIB_TRACE_INTERNAL_H
#define LIB_TRACE_INTERNAL_H

#include <stdbool.h>

#include "layout/shard_sum.h"

/*
 * Define this as true in a program or library that holds a private copy of libkontend, which
 * then leaves KONTEND_RING and KONTEND_MALLOC to the real one.
 */
extern const bool kontend_private_copy __attribute__((weak, visibility("hidden")));

/*
 * Set up the calling thread's ring, so that writing to it later is quick. Returns false if
 * there is none, or the threshold is KONTEND_LEVEL_OFF. Readers leave no trace in the
 * memory and may come after the fact, so there is no telling whether anybody will look.
 */
bool kontend_ring_prepare(void);

/*
 * Copy @record to the calling thread's ring, or count it as dropped. Set its type and its
 * size, at most 8 KiB. Its CPU, thread, sequence number and time are filled in.
 */
void kontend_ring_write(const struct kontend_record *record);

/*
 * Show readers that the calling thread has been in the wait @record since @start_ns, in place
 * of any other. It must fit a struct app_open_wait. A signal handler must not interrupt one of
 * these two calls with another.
 */
void kontend_open_wait_show(const struct kontend_record *record, uint64_t start_ns);
void kontend_open_wait_hide(void);

/* Add a wait to the totals of @type, a KONTEND_LOCK_* from 16 to 31. It needs no ring. */
void kontend_waits_add(unsigned int type, uint64_t wait_ns);

#define times_sum shard_sum

/* The totals of @type since the process started or was forked. */
void kontend_waits_sum(unsigned int type, struct times_sum *sum);

/* The calling thread's id, and its process's. Neither takes a system call, once known. */
uint32_t kontend_thread_id(void);
uint32_t kontend_process_id(void);

#endif
