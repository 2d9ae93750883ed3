/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The properties of every lock type. This header is not installed. */
#ifndef KONTEND_SHARED_LOCK_TYPES_H
#define KONTEND_SHARED_LOCK_TYPES_H

#include <linux/kontend_record.h>

/*
 * X(type, name, spins, has_owner, is_kernel) for each lock type:
 *
 * @type: its KONTEND_LOCK_* number
 * @name: its name as users see it
 * @spins: 1 if a waiter spins from start to end, 0 if it may sleep
 * @has_owner: 1 if the lock records its holder, so that a wait can name it
 * @is_kernel: 1 for the kernel's locks, 0 for an application's
 */
/* clang-format off */
#define KONTEND_LOCK_TYPES(X)							\
	X(KONTEND_LOCK_SPINLOCK,		"spinlock",		1, 0, 1)	\
	X(KONTEND_LOCK_RWLOCK_READ,		"rwlock:R",		1, 0, 1)	\
	X(KONTEND_LOCK_RWLOCK_WRITE,		"rwlock:W",		1, 0, 1)	\
	X(KONTEND_LOCK_MUTEX,			"mutex",		0, 1, 1)	\
	X(KONTEND_LOCK_RWSEM_READ,		"rwsem:R",		0, 1, 1)	\
	X(KONTEND_LOCK_RWSEM_WRITE,		"rwsem:W",		0, 1, 1)	\
	X(KONTEND_LOCK_PERCPU_RWSEM_READ,	"percpu-rwsem:R",	0, 0, 1)	\
	X(KONTEND_LOCK_PERCPU_RWSEM_WRITE,	"percpu-rwsem:W",	0, 0, 1)	\
	X(KONTEND_LOCK_RT_MUTEX,		"rt-mutex",		0, 1, 1)	\
	X(KONTEND_LOCK_SEMAPHORE,		"semaphore",		0, 0, 1)	\
	X(KONTEND_LOCK_USER,			"user",			0, 0, 0)	\
	X(KONTEND_LOCK_PTHREAD_MUTEX,		"pthread-mutex",	0, 1, 0)	\
	X(KONTEND_LOCK_PTHREAD_SPINLOCK,	"pthread-spinlock",	1, 0, 0)	\
	X(KONTEND_LOCK_PTHREAD_RWLOCK_READ,	"pthread-rwlock:R",	0, 1, 0)	\
	X(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE,	"pthread-rwlock:W",	0, 1, 0)

#define KONTEND_BIT_ALWAYS(type, name, spins, has_owner, is_kernel) | 1U << (type)
#define KONTEND_BIT_IF_SPINS(type, name, spins, has_owner, is_kernel) | (spins##U) << (type)
#define KONTEND_BIT_IF_OWNED(type, name, spins, has_owner, is_kernel) | (has_owner##U) << (type)
#define KONTEND_BIT_IF_KERNEL(type, name, spins, has_owner, is_kernel) | (is_kernel##U) << (type)
/* clang-format on */

/* Constant masks, with the bit 1 << type set for each type that has the property. */
#define KONTEND_ALL_TYPES (0 KONTEND_LOCK_TYPES(KONTEND_BIT_ALWAYS))
#define KONTEND_SPINNING_TYPES (0 KONTEND_LOCK_TYPES(KONTEND_BIT_IF_SPINS))
#define KONTEND_OWNED_TYPES (0 KONTEND_LOCK_TYPES(KONTEND_BIT_IF_OWNED))
#define KONTEND_KERNEL_TYPES (0 KONTEND_LOCK_TYPES(KONTEND_BIT_IF_KERNEL))
#define KONTEND_APPLICATION_TYPES (KONTEND_ALL_TYPES & ~KONTEND_KERNEL_TYPES)

#endif
