/* SPDX-License-Identifier: GPL-2.0-only */
/* Every difference between kernel versions, and nothing else. */
#ifndef KONTEND_COMPAT_H
#define KONTEND_COMPAT_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/version.h>

/* 6.2 renamed ftrace_instruction_pointer_set(). */
#if defined(ftrace_instruction_pointer_set) && !defined(ftrace_regs_set_instruction_pointer)
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

/* 6.3 made vm_flags read-only, behind helpers that some older kernels have gained too. */
static inline void kontend_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
					unsigned long clear)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_mod(vma, set, clear);
#else
	*(unsigned long *)&vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

/* 6.4 gave the kernel's own threads inside a process a flag beside PF_IO_WORKER. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* stack_trace_save_tsk() is exported in 6.12 and not in 6.1. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0) && defined(CONFIG_STACKTRACE)
#define KONTEND_HAVE_STACK_TRACE_SAVE_TSK 1
#endif

#endif
