/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The properties of every lock type. This header is not installed. */
#ifndef KONTEND_SHARED_LOCK_TYPES_H
#define KONTEND_SHARED_LOCK_TYPES_H

#include <linux/kontend_record.h>

#define KONTEND_IS_SPINNING (1U << 0) /* a waiter spins from start to end */
#define KONTEND_IS_OWNED (1U << 1) /* the lock records its holder, so that a wait can name it */
#define KONTEND_IS_KERNEL (1U << 2) /* it is the kernel's lock, and no application's */
#define KONTEND_IS_TRACED (1U << 3) /* the kernel's lock code reports it, and it has totals */
#define KONTEND_IS_SLEEP (1U << 4) /* the hook on the scheduler sees it */
#define KONTEND_IS_PROGRAM (1U << 5) /* programs can record it themselves */
#define KONTEND_IS_RUNTIME (1U << 6) /* it is known by its stack alone, and has no address */

/* clang-format off */
#define KONTEND_TRACED(more) (KONTEND_IS_KERNEL | KONTEND_IS_TRACED | (more))
#define KONTEND_KERNEL_SLEEP (KONTEND_IS_KERNEL | KONTEND_IS_SLEEP)
#define KONTEND_PTHREAD (KONTEND_IS_PROGRAM | KONTEND_IS_SLEEP | KONTEND_IS_OWNED)
#define KONTEND_RUNTIME (KONTEND_IS_SLEEP | KONTEND_IS_RUNTIME)

/* X(number, name as users see it, KONTEND_IS_* bits, @arg) for each lock type. */
#define KONTEND_LOCK_TYPES(X, arg)									\
	X(KONTEND_LOCK_SPINLOCK,		"spinlock",		KONTEND_TRACED(KONTEND_IS_SPINNING), arg) \
	X(KONTEND_LOCK_RWLOCK_READ,		"rwlock:R",		KONTEND_TRACED(KONTEND_IS_SPINNING), arg) \
	X(KONTEND_LOCK_RWLOCK_WRITE,		"rwlock:W",		KONTEND_TRACED(KONTEND_IS_SPINNING), arg) \
	X(KONTEND_LOCK_MUTEX,			"mutex",		KONTEND_TRACED(KONTEND_IS_OWNED), arg)	\
	X(KONTEND_LOCK_RWSEM_READ,		"rwsem:R",		KONTEND_TRACED(KONTEND_IS_OWNED), arg)	\
	X(KONTEND_LOCK_RWSEM_WRITE,		"rwsem:W",		KONTEND_TRACED(KONTEND_IS_OWNED), arg)	\
	X(KONTEND_LOCK_PERCPU_RWSEM_READ,	"percpu-rwsem:R",	KONTEND_TRACED(0), arg)		\
	X(KONTEND_LOCK_PERCPU_RWSEM_WRITE,	"percpu-rwsem:W",	KONTEND_TRACED(0), arg)		\
	X(KONTEND_LOCK_RT_MUTEX,		"rt-mutex",		KONTEND_TRACED(KONTEND_IS_OWNED), arg)	\
	X(KONTEND_LOCK_SEMAPHORE,		"semaphore",		KONTEND_TRACED(0), arg)		\
	X(KONTEND_LOCK_SOCKET,			"socket",		KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_FOLIO,			"folio",		KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_BIT,			"bit-lock",		KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_JOURNAL,			"journal",		KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_FD_TABLE,		"fd-table",		KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_VMA,			"vma",			KONTEND_KERNEL_SLEEP, arg)	\
	X(KONTEND_LOCK_USER,			"user",			KONTEND_IS_PROGRAM, arg)	\
	X(KONTEND_LOCK_PTHREAD_MUTEX,		"pthread-mutex",	KONTEND_PTHREAD, arg)		\
	X(KONTEND_LOCK_PTHREAD_SPINLOCK,	"pthread-spinlock",	KONTEND_IS_PROGRAM | KONTEND_IS_SPINNING, arg) \
	X(KONTEND_LOCK_PTHREAD_RWLOCK_READ,	"pthread-rwlock:R",	KONTEND_PTHREAD, arg)		\
	X(KONTEND_LOCK_PTHREAD_RWLOCK_WRITE,	"pthread-rwlock:W",	KONTEND_PTHREAD, arg)		\
	X(KONTEND_LOCK_FUTEX,			"futex",		KONTEND_IS_SLEEP, arg)		\
	X(KONTEND_LOCK_FILE,			"file-lock",		KONTEND_IS_SLEEP | KONTEND_IS_OWNED, arg) \
	X(KONTEND_LOCK_SYSV_SEMAPHORE,		"sysv-semaphore",	KONTEND_IS_SLEEP, arg)		\
	X(KONTEND_LOCK_POSTGRES_LWLOCK,		"postgres-lwlock",	KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_POSTGRES_LOCK,		"postgres-lock",	KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_GIL,			"gil",			KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_JAVA_MONITOR,		"java-monitor",		KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_ABSEIL_MUTEX,		"abseil-mutex",		KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_FOLLY_MUTEX,		"folly-mutex",		KONTEND_RUNTIME, arg)		\
	X(KONTEND_LOCK_SLEEP,			"sleep",		KONTEND_IS_SLEEP, arg)

#define KONTEND_BIT_IF(type, name, properties, wanted) | (((properties) & (wanted)) ? 1U << (type) : 0)
/* clang-format on */

/* Constant masks, with the bit 1 << type set for each type that has the property. */
#define KONTEND_TYPES_WITH(wanted) (0 KONTEND_LOCK_TYPES(KONTEND_BIT_IF, wanted))
#define KONTEND_ALL_TYPES KONTEND_TYPES_WITH(~0U)
#define KONTEND_SPINNING_TYPES KONTEND_TYPES_WITH(KONTEND_IS_SPINNING)
#define KONTEND_OWNED_TYPES KONTEND_TYPES_WITH(KONTEND_IS_OWNED)
#define KONTEND_KERNEL_TYPES KONTEND_TYPES_WITH(KONTEND_IS_KERNEL)
#define KONTEND_TRACED_TYPES KONTEND_TYPES_WITH(KONTEND_IS_TRACED)
#define KONTEND_SLEEP_TYPES KONTEND_TYPES_WITH(KONTEND_IS_SLEEP)
#define KONTEND_PROGRAM_TYPES KONTEND_TYPES_WITH(KONTEND_IS_PROGRAM)
#define KONTEND_RUNTIME_TYPES KONTEND_TYPES_WITH(KONTEND_IS_RUNTIME)
#define KONTEND_APPLICATION_TYPES (KONTEND_ALL_TYPES & ~KONTEND_KERNEL_TYPES)
/* What is measured unless types are chosen. A sleep on no lock must be asked for. */
#define KONTEND_DEFAULT_TYPES (KONTEND_ALL_TYPES & ~(1U << KONTEND_LOCK_SLEEP))

#endif
