/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Waits for a program's own locks. <kontend/trace.h> includes this, and its rules hold here.
 * See Documentation/instrumenting.rst.
 */
#ifndef KONTEND_LOCKS_H
#define KONTEND_LOCKS_H

#include <kontend/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef KONTEND_DISABLE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/*
 * This thread has waited @wait_ns for @lock, which is never read, and spent @spin_ns of that
 * spinning. It takes a stack, so call it once a lock that others wait for is released.
 */
KONTEND__API(, void kontend_lock_waited(const void *lock, uint64_t wait_ns, uint64_t spin_ns));

/* The number and the time of all such waits since the process started or was forked. */
KONTEND__API(0, uint64_t kontend_lock_waits(void));
KONTEND__API(0, uint64_t kontend_lock_wait_ns(void));
/* The same as Prometheus text. Not in a signal handler. */
KONTEND__API(0, int kontend_lock_metrics(FILE *file));

/*
 * The contention profile sums those waits by stack while more starts than stops have been
 * called. -EINVAL: a stop without a start. None of these three is for a signal handler.
 */
KONTEND__API(0, int kontend_contention_start(void));
KONTEND__API(0, int kontend_contention_stop(void));
/*
 * Write the profile as contention text, which pprof reads, and empty it; if writing fails it
 * is kept. @dropped, unless NULL, is set to the number of waits whose stacks found no room.
 */
KONTEND__API(dropped ? (int)(*dropped = 0) : 0,
	     int kontend_contention_flush(FILE *file, uint64_t *dropped));

#ifdef KONTEND_DISABLE
#pragma GCC diagnostic pop
#define kontend_lock_waited(...) KONTEND__DO(kontend_lock_waited(__VA_ARGS__))
#else
/* A tail call would take its caller off the stack. */
#define kontend_lock_waited(...)                  \
	__extension__({                           \
		kontend_lock_waited(__VA_ARGS__); \
		__asm__ __volatile__("");         \
	})
#endif

#ifdef __cplusplus
}
#endif

#endif
