/* SPDX-License-Identifier: GPL-2.0-only */
/* How the right answers differ from kernel to kernel. */
#ifndef SELFTESTS_KERNEL_H
#define SELFTESTS_KERNEL_H

#include <linux/kontend.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#define ON_X86 true
#else
#define ON_X86 false
#endif

/* Where ftrace cannot be had. Elsewhere than on x86 a kretprobe traps, and must be asked for. */
#define SECOND_HOOK (ON_X86 ? KONTEND_HOOK_KRETPROBE : KONTEND_HOOK_TRACEPOINT)

/* Kernels are unpacked beside the source that the harness comes from. */
#define KERNEL_ROOT \
	"\"$(echo \"$KSELFTEST\"/../../../../kernel-*/lib/modules/$(uname -r))/../../..\""

static inline bool kernel_is_rt(void)
{
	struct utsname names;

	return !uname(&names) && strstr(names.version, "PREEMPT_RT");
}

/* Until 6.15 a VMA's lock was an rwsem, if it had one. */
static inline bool vma_lock_is_own_type(void)
{
	struct utsname names;

	return !uname(&names) && strverscmp(names.release, "6.15") >= 0;
}

/* With PREEMPT_RT, a writer behind a writer waits for the rt-mutex inside the lock. */
static inline bool waits_inside(unsigned int type)
{
	return kernel_is_rt() &&
	       (type == KONTEND_LOCK_RWLOCK_WRITE || type == KONTEND_LOCK_RWSEM_WRITE);
}

/* The type and the address of a duel's waits for the fixture's lock of type @type. */
static inline unsigned int shown_type(unsigned int type)
{
	if (!kernel_is_rt())
		return type;
	if (type == KONTEND_LOCK_MUTEX || waits_inside(type))
		return KONTEND_LOCK_RT_MUTEX;
	return type == KONTEND_LOCK_RWLOCK_READ ? KONTEND_LOCK_RWSEM_READ : type;
}

static inline uint64_t shown_address(unsigned int type, uint64_t address)
{
	return address + (waits_inside(type) ? 8 : 0);
}

/* PREEMPT_RT runs softirqs in threads, and the fixture sends NMIs only on x86. */
static inline bool storm_reaches(unsigned int context)
{
	if (context == KONTEND_CONTEXT_SOFTIRQ)
		return !kernel_is_rt();
	return context != KONTEND_CONTEXT_NMI || ON_X86;
}

#define FTRACE_ENABLED "/proc/sys/kernel/ftrace_enabled"

/* What a recorder of the traced types is blind to while ftrace is switched off. */
#define BLIND_WITHOUT_FTRACE \
	(KONTEND_BLIND_SPINLOCKS | (kernel_is_rt() ? 0 : KONTEND_BLIND_RWSEM_SPINS))

/* By 7.3 it is on for good. */
static inline bool ftrace_has_switch(void)
{
	return !system("echo 0 2>/dev/null >" FTRACE_ENABLED " && echo 1 >" FTRACE_ENABLED);
}

#define MUTEXES (1U << shown_type(KONTEND_LOCK_MUTEX))

#endif
