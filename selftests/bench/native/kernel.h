/* SPDX-License-Identifier: GPL-2.0-only */
/* Stand-ins for what the module's hot paths use of an x86-64 kernel with one CPU's memory. */
#ifndef BENCH_NATIVE_KERNEL_H
#define BENCH_NATIVE_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <linux/kontend.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <x86intrin.h>

#define CONFIG_UNWINDER_ORC 1
#define CONFIG_X86_64 1
#define IS_ENABLED(option) 0

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define __force
#define __init
#define __percpu
#define __read_mostly
#define __ro_after_init
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define noinline __attribute__((noinline))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define BUILD_BUG_ON(x) static_assert(!(x), #x)
#define container_of(pointer, type, member) ((type *)((void *)(pointer)-offsetof(type, member)))
#define ERR_PTR(error) ((void *)(long)(error))
#define IS_ERR_OR_NULL(pointer) ((long)(pointer) <= 0)
#define module_param(...)
#define MODULE_PARM_DESC(...)
#define pr_err(...)

#define S32_MAX INT_MAX
#define U32_MAX UINT_MAX
#define U64_MAX ULLONG_MAX
#define BITS_PER_LONG 64
#define BITS_PER_TYPE(type) (8 * sizeof(type))
#define BIT(n) (1UL << (n))
#define GOLDEN_RATIO_32 0x61c88647
#define GOLDEN_RATIO_64 0x61c8864680b583ebULL
#define ilog2(n) (63 - __builtin_clzll(n))
#define const_ilog2 ilog2
#define order_base_2(n) (ilog2((n)-1) + 1)
#define le64_to_cpu(word) (word)
#define rol64 __rolq
#define reciprocal_scale(value, range) ((u32)((u64)(u32)(value) * (range) >> 32))
#define min MIN
#define max MAX
#define min_t(type, a, b) MIN((type)(a), (type)(b))
#define max_t(type, a, b) MAX((type)(a), (type)(b))
#define clamp_t(type, value, low, high) min_t(type, max_t(type, value, low), high)
#define swap(a, b)                      \
	do {                            \
		typeof(a) first_ = (a); \
		(a) = (b);              \
		(b) = first_;           \
	} while (0)
#define unsafe_memcpy(to, from, bytes, reason) memcpy(to, from, bytes)

/* These make the same instructions as the kernel's do. */
#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define READ_ONCE_NOCHECK READ_ONCE
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))
#define data_race(x) (x)
#define smp_rmb() __atomic_signal_fence(__ATOMIC_ACQUIRE)
#define smp_wmb() __atomic_signal_fence(__ATOMIC_RELEASE)
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#define try_cmpxchg atomic_try_cmpxchg
#define cpu_relax _mm_pause
typedef int atomic_t;
typedef long atomic_long_t;
typedef long local_t;
#define ATOMIC_LONG_INIT(value) (value)
#define atomic_read(pointer) READ_ONCE(*(pointer))
#define atomic_inc(pointer) __sync_fetch_and_add(pointer, 1)
#define atomic_dec(pointer) __sync_fetch_and_sub(pointer, 1)
#define atomic_try_cmpxchg(pointer, old, new) \
	__atomic_compare_exchange_n(pointer, old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_long_read atomic_read
#define atomic_long_inc atomic_inc
#define local_read atomic_read
#define local_inc(pointer) (++*(pointer))
#define local_sub(value, pointer) (*(pointer) -= (value))

#define PAGE_SIZE 4096UL
#define L1_CACHE_BYTES 64
#define L1_CACHE_ALIGN(bytes) roundup(bytes, L1_CACHE_BYTES)
#define vzalloc(bytes) memset(valloc(bytes), 0, bytes)
#define vzalloc_node(bytes, node) vzalloc(bytes)
#define vfree free
#define alloc_percpu(type) vzalloc(sizeof(type))
#define free_percpu free
#define raw_cpu_ptr(pointer) (pointer)
#define per_cpu_ptr(pointer, cpu) (pointer)
#define get_random_bytes(buffer, bytes) ((void)!getrandom(buffer, bytes, 0))

/* No table is ever held, nobody sleeps on a ring, and no module comes or goes. */
#define jiffies 0UL
#define time_before(a, b) ((long)((a) - (b)) < 0)
#define preempt_disable()
#define preempt_enable()
#define synchronize_rcu()
#define init_irq_work(work, function) ((void)(function))
#define irq_work_queue(work)
#define irq_work_is_busy(work) false
#define irq_work_sync(work)
#define wake_up_interruptible_all(queue)
#define register_module_notifier(block) ((void)(block), 0)
#define unregister_module_notifier(block)
#define NOTIFY_DONE 0
#define KSYM_SYMBOL_LEN 512
#define __START_KERNEL_map 0xffffffff80000000UL
#define MODULES_VADDR 0xffffffffc0000000UL
#define within_module_core(ip, module) false
#define list_for_each_entry_rcu(position, ...) for ((position) = NULL; (position);)
typedef int wait_queue_head_t;
struct irq_work {
};
struct kref {
};
struct mutex {
};
struct delayed_work {
};
struct task_struct;
struct kontend_sleep;
struct file;
struct pid_namespace {
};
struct notifier_block {
	int (*notifier_call)(struct notifier_block *block, unsigned long state, void *module);
};

/* See made_up_stacks.c. */
#define THREAD_SIZE 16384UL
#define IRQ_STACK_SIZE THREAD_SIZE
#define current NULL
#define task_stack_page(task) current_stack
#define task_pt_regs(task) ((struct pt_regs *)(current_stack + THREAD_SIZE))
#define user_mode(regs) true
#define unwind_done(state) (!(state)->ip)
#define unwind_error(state) false
#define unwind_get_return_address(state) ((state)->ip)
#define STACK_TYPE_IRQ 1
struct pt_regs {
	unsigned long ip;
};

struct unwind_state {
	unsigned long ip, sp, bp;
	struct pt_regs *regs;
	struct {
		int type;
		void *end;
	} stack_info;
};

extern void *current_stack;
void unwind_start(struct unwind_state *state, struct task_struct *task, struct pt_regs *regs,
		  const unsigned long *first);
void unwind_next_frame(struct unwind_state *state);

/* These of the module's own headers need too much of the kernel, and are left out. */
#define KONTEND_ABANDONED_H
#define kontend_wait_is_abandoned(wait) false
#define KONTEND_BLAME_LEDGER_H
#define kontend_ledger_forget(wait)
#define KONTEND_CLOCK_H
#define kontend_clock_read __rdtsc
#define kontend_clock_sub(later, earlier) max_t(s64, (later) - (earlier), 0)
#define kontend_clock_to_ns(ticks) (ticks)
#define KONTEND_DESCRIBE_APP_STACK_H
#define KONTEND_DESCRIBE_CLASS_H
#define kontend_class_is_memory(key) ((key)->class_kind >= KONTEND_CLASS_PRIVATE)
#define kontend_class_names_lock(key) ((key)->class_kind && !kontend_class_is_memory(key))
#define kontend_class_merge_instances(key) ((key)->lock = 0)
#define KONTEND_DESCRIBE_DIRECT_MAP_H
#define kontend_direct_map_has(address) true
#define KONTEND_DESCRIBE_TASK_H
#define kontend_task_translate(key, ns)
#define init_pid_ns (*(struct pid_namespace *)NULL)
#define KONTEND_GUARD_H
#define kontend_miss() abort()

#endif
