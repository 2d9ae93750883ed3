/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Finding room for a record. Unless a size is asked for, a thread's ring starts small and is
 * replaced by a larger one when it is full, while the budget lasts. A busy thread that is left with
 * a small ring writes the excess to overflow rings, which all threads take turns at.
 */
#ifndef LIB_TRACE_RING_ROOM_H
#define LIB_TRACE_RING_ROOM_H

#include "lib/trace/thread.h"

#pragma GCC visibility push(hidden)

/* A claimed writer with room for a record of @type and @size, or NULL. @thread may be NULL. */
struct writer *kontend_room_claim(struct thread *thread, unsigned int type, size_t size);
/* Call this once that writer has been released. */
void kontend_room_leave(struct writer *writer);

/* The writer of overflow ring @index, which is below NR_OVERFLOW_RINGS. */
struct writer *kontend_overflow_writer(unsigned int index);

#pragma GCC visibility pop

#endif
