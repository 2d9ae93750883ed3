/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between kernels, and nothing else. Kbuild has the feature tests. The versions
 * below are upstream's, and decide nothing: distributions backport.
 */
#ifndef KONTEND_COMPAT_H
#define KONTEND_COMPAT_H

#include <linux/fs.h>
#include <linux/ftrace.h>
#include <linux/hrtimer.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/stacktrace.h>
#include <linux/unistd.h>

/* 6.2 renamed ftrace_instruction_pointer_set(). */
#if defined(ftrace_instruction_pointer_set) && !defined(ftrace_regs_set_instruction_pointer)
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

/* A callback that is registered with these flags can read its function's arguments. */
#define KONTEND_FTRACE_ARGUMENTS \
	(IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) ? 0 : FTRACE_OPS_FL_SAVE_REGS)

/* 6.2 added ftrace_regs_get_argument(). Before that the registers were always a pt_regs. */
#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && defined(KONTEND_HAVE_FTRACE_GET_ARGUMENT)
#define kontend_ftrace_argument(regs, n) ftrace_regs_get_argument(regs, n)
#else
#define kontend_ftrace_argument(regs, n) regs_get_kernel_argument((struct pt_regs *)(regs), n)
#endif

/* 7.2 added contended_release. x86's paravirtual unlock fires it, and others if so configured. */
#if defined(KONTEND_HAVE_CONTENDED_RELEASE) &&                       \
	(defined(CONFIG_QUEUED_SPINLOCKS_TRACE_CONTENDED_RELEASE) || \
	 (defined(CONFIG_X86) && defined(CONFIG_PARAVIRT_SPINLOCKS)))
#define KONTEND_TRACES_SPIN_RELEASES 1
#else
#define KONTEND_TRACES_SPIN_RELEASES 0
#endif

/* 6.3 made vm_flags read-only, behind helpers that some older kernels have gained too. */
static inline void kontend_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
					unsigned long clear)
{
#ifdef KONTEND_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	*(unsigned long *)&vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

/* Returns a mutex's first queued waiter, or NULL. By 7.3 a pointer has replaced the list head. */
static inline const void *kontend_mutex_first_waiter(const struct mutex *mutex)
{
#ifdef CONFIG_PREEMPT_RT
	return NULL;
#elif defined(KONTEND_HAVE_FIRST_WAITER)
	return READ_ONCE(mutex->first_waiter);
#else
	const void *first = READ_ONCE(mutex->wait_list.next);

	return first == &mutex->wait_list ? NULL : first;
#endif
}

/* The field of a mutex or an rwsem that points to its first waiter, if it has any. */
#ifdef KONTEND_HAVE_FIRST_WAITER
#define kontend_queue_field(lock) ((struct list_head **)&(lock)->first_waiter)
#else
#define kontend_queue_field(lock) (&(lock)->wait_list.next)
#endif

/* 6.3 gave file locks a header, and 6.9 a core that they share with leases. */
#ifdef KONTEND_HAVE_FILELOCK_H
#include <linux/filelock.h>
#endif
#ifndef KONTEND_HAVE_FILE_LOCK_CORE
#define file_lock_core file_lock
#define flc_blocker fl_blocker
#define flc_file fl_file
#define flc_pid fl_pid
#define flc_wait fl_wait
#endif

/* By 7.3 the union that holds a dentry's place among its inode's aliases has no name. */
#ifdef KONTEND_HAVE_DENTRY_UNION
#define kontend_alias_dentry(node) container_of(node, struct dentry, d_u.d_alias)
#else
#define kontend_alias_dentry(node) container_of(node, struct dentry, d_alias)
#endif

/* 6.5 took the VMAs out of get_user_pages_remote()'s results. */
#ifdef KONTEND_HAVE_GUP_WITHOUT_VMAS
#define kontend_get_page(mm, address, flags, page) \
	get_user_pages_remote(mm, address, 1, flags, page, NULL)
#else
#define kontend_get_page(mm, address, flags, page) \
	get_user_pages_remote(mm, address, 1, flags, page, NULL, NULL)
#endif

/* 6.7 renumbered the flags that a futex wait keeps for its restart. They are in no header. */
#ifdef __NR_futex_wait
#define KONTEND_FUTEX_FLAG_SHARED 0x10
#define KONTEND_FUTEX_FLAG_REALTIME 0x20
#else
#define KONTEND_FUTEX_FLAG_SHARED 0x01
#define KONTEND_FUTEX_FLAG_REALTIME 0x02
#endif

/* 6.4 split ptrauth_strip_insn_pac() in two. */
#if defined(CONFIG_ARM64) && !defined(ptrauth_strip_user_insn_pac)
#include <asm/pointer_auth.h>
#define ptrauth_strip_user_insn_pac ptrauth_strip_insn_pac
#define ptrauth_strip_kernel_insn_pac ptrauth_strip_insn_pac
#endif

/* 6.4 gave the kernel's own threads inside a process a flag beside PF_IO_WORKER. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* stack_trace_save_tsk() is exported in 6.12 and not in 6.1. */
#ifndef KONTEND_HAVE_STACK_TRACE_SAVE_TSK
#define stack_trace_save_tsk(...) 0
#endif

/* 6.13 added hrtimer_setup(), and 6.15 removed hrtimer_init(). */
#ifndef KONTEND_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* 6.2 brought call depth tracking, against Retbleed. */
#ifdef X86_FEATURE_CALL_DEPTH
#define kontend_tracks_call_depth() cpu_feature_enabled(X86_FEATURE_CALL_DEPTH)
#else
#define kontend_tracks_call_depth() false
#endif

#ifdef KONTEND_HAVE_PV_SLOW_PATH_CALL
#include <asm/text-patching.h>
#endif

/*
 * Do the kernel's spinlocks wait in the native slow path? A guest's may use another. 7.0 moved the
 * pointer to it, and by 7.3 a static call has replaced that.
 */
static inline bool kontend_uses_native_slow_path(void)
{
#if !defined(CONFIG_X86) || !defined(CONFIG_PARAVIRT_SPINLOCKS)
	return true;
#elif defined(KONTEND_HAVE_PV_SLOW_PATH_POINTER)
	return pv_ops.lock.queued_spin_lock_slowpath == native_queued_spin_lock_slowpath;
#elif defined(KONTEND_HAVE_PV_SLOW_PATH_CALL)
	const void *jump = STATIC_CALL_TRAMP(queued_spin_lock_slowpath);

	return jump + JMP32_INSN_SIZE + *(const s32 *)(jump + 1) ==
	       native_queued_spin_lock_slowpath;
#else
	return pv_ops_lock.queued_spin_lock_slowpath == native_queued_spin_lock_slowpath;
#endif
}

/* By 7.3 a snapshot is of one chosen clock. */
#ifdef KONTEND_HAVE_SNAPSHOT_ID
#define ktime_get_snapshot(snapshot) ktime_get_snapshot_id(CLOCK_MONOTONIC, snapshot)
#endif

/* 6.16 gave the sched_process_exit tracepoint a second argument. */
#ifdef KONTEND_HAVE_EXIT_GROUP_DEAD
#define KONTEND_EXIT_PROBE_REST , bool group_dead
#else
#define KONTEND_EXIT_PROBE_REST
#endif

/* 6.17 renamed system_unbound_wq, and 7.2 warns when the old name is used. */
#ifndef KONTEND_HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/* Since 6.18 a group that is out of quota stops each task only as that returns to user mode. */
#if defined(KONTEND_HAVE_TASK_THROTTLE) && defined(CONFIG_CFS_BANDWIDTH)
#define KONTEND_THROTTLES_TASKS true
#define kontend_task_is_throttled(task) READ_ONCE((task)->throttled)
#else
#define KONTEND_THROTTLES_TASKS false
#define kontend_task_is_throttled(task) ((void)(task), false)
#endif

/* By 7.3 the PGSTEAL_* counts are kept by node, not as events by CPU. */
static inline u64 kontend_reclaimed_pages(int item)
{
	u64 sum = 0;
#ifdef KONTEND_HAVE_NODE_PGSTEAL
	sum = global_node_page_state(item);
#elif defined(CONFIG_VM_EVENT_COUNTERS)
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(vm_event_states, cpu).event[item];
#endif
	return sum;
}

#endif
