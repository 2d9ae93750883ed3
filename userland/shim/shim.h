/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libkontend-pthread.so stands in for the functions that wait for a pthread lock. Each first
 * tries the lock, and times the C library's function only if it is taken. Only the C library changes
 * a lock's state.
 */
#ifndef SHIM_SHIM_H
#define SHIM_SHIM_H

#include <linux/kontend_record.h>
#include <pthread.h>
#include <stdint.h>

enum shim_variant {
	SHIM_PLAIN,
	SHIM_TIMED,
	SHIM_CLOCKED,
};

/* A program's call of one of those functions. */
struct shim_call {
	void *lock;
	unsigned int type; /* KONTEND_LOCK_PTHREAD_* */
	enum shim_variant variant;
	clockid_t clock;
	const struct timespec *deadline;
	const void *caller; /* its return address; set only once it has to wait */
};

#pragma GCC visibility push(hidden)

/* Make @call, which found its lock taken, and record the wait. Returns the C library's result. */
int shim_wait(const struct shim_call *call);

/* What tells @call's lock from earlier ones at its address. */
uint32_t shim_stamp(const struct shim_call *call);
/* A new spinlock is about to be at @lock. */
void shim_forget_spinlock(const void *lock);

#pragma GCC visibility pop

#endif
