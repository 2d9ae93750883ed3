/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What glibc keeps in its locks. Processes with different versions of it can share a lock, so
 * these values do not change. Other threads write the fields at any time.
 */
#ifndef SHIM_GLIBC_H
#define SHIM_GLIBC_H

#include <linux/futex.h>
#include <pthread.h>

#define MUTEX_ROBUST 16
#define MUTEX_INHERITS 32
#define MUTEX_PROTECTS 64
#define MUTEX_SHARED 128

#define RWLOCK_WRITE_PHASE 1
#define RWLOCK_READER_SHIFT 3

#define PEEK(lock, field) __atomic_load_n(&(lock)->__data.field, __ATOMIC_RELAXED)

/* The id of the owning thread; 0 if the mutex is free, or has been taken only just now. */
static inline int mutex_owner(pthread_mutex_t *mutex)
{
	if (PEEK(mutex, __kind) & (MUTEX_ROBUST | MUTEX_INHERITS))
		return PEEK(mutex, __lock) & FUTEX_TID_MASK;
	return PEEK(mutex, __owner);
}

#endif
