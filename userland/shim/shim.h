/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libkontend-pthread.so stands in for the functions that wait for a pthread lock. Each first
 * tries the lock, and times the C library's function only if it is taken. Locks are only ever
 * changed by the C library.
 */
#ifndef SHIM_SHIM_H
#define SHIM_SHIM_H

#include <linux/kontend_record.h>
#include <pthread.h>

#pragma GCC visibility push(hidden)

enum shim_variant {
	SHIM_PLAIN,
	SHIM_TIMED,
	SHIM_CLOCKED,
};

/* A call that found its lock taken. */
struct shim_call {
	void *lock;
	unsigned int type; /* KONTEND_LOCK_PTHREAD_* */
	enum shim_variant variant;
	clockid_t clock;
	const struct timespec *deadline;
	const void *caller; /* its return address */
};

/* 0 if that got the lock, EBUSY if it would have to wait; else only shim_forward() can tell. */
int shim_try(const struct shim_call *call);
/* Make @call to the C library. */
int shim_forward(const struct shim_call *call);
/* The same, and record the wait. */
int shim_wait(const struct shim_call *call);

#define SHIM_READERS (-1)

/* The thread that holds @call's lock, SHIM_READERS, or 0 if there is no telling. */
int shim_holder(const struct shim_call *call);
/* Put @holder, from shim_holder(), in @key. */
void shim_name_holder(const struct shim_call *call, int holder, struct kontend_key *key);

#pragma GCC visibility pop

#endif
