/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread for a call that may never return, so that its caller can give up. */
#ifndef UTIL_SIDE_THREAD_H
#define UTIL_SIDE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Embed this in the call's state, and set @run. */
struct side_thread {
	void (*run)(struct side_thread *side);
	uint64_t cpu_limit_ns; /* a join also fails once it has run for this long; 0 for no limit */
	pthread_t thread;
	/* private: */
	_Atomic pid_t tid;
};

/* Returns 0 or a positive errno. The thread takes no signals. */
int side_thread_start(struct side_thread *side);
/*
 * Join the thread, or return false once it has spent @patience_ms in one of @states, which are
 * letters as in /proc/PID/stat. So a thread that is only slow, or waits for a CPU, is waited for.
 */
bool side_thread_join(struct side_thread *side, const char *states, unsigned int patience_ms);
bool side_thread_is_over_limit(const struct side_thread *side);

#endif
