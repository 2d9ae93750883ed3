// SPDX-License-Identifier: GPL-2.0-only
#include "describe/sleep_stack.h"

#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "compat.h"

/* A new waiter is last in its queue. One that a scan finds may have this many behind it. */
#define MAX_QUEUE_STEPS 1024

static const unsigned long *saved_stack_pointer(const struct task_struct *task)
{
#ifdef CONFIG_X86
	return (const unsigned long *)READ_ONCE(task->thread.sp);
#elif defined(CONFIG_ARM64)
	return (const unsigned long *)READ_ONCE(task->thread.cpu_context.sp);
#else
	return NULL;
#endif
}

/* Returns where a search of a sleeping @task's stack starts, and sets its *@end. */
const unsigned long *kontend_sleep_stack_range(const struct task_struct *task,
					       const unsigned long **end)
{
	const unsigned long *top = task_stack_page(task) + THREAD_SIZE;
	const unsigned long *start = saved_stack_pointer(task);

	*end = start ? min(top, start + KONTEND_INNER_WORDS + KONTEND_SEARCH_WORDS) : NULL;
	return start;
}

static __always_inline unsigned long stack_word(const struct kontend_sleep *sleep,
						const unsigned long *at)
{
	unsigned long word;

	if (likely(sleep->task == current))
		return READ_ONCE_NOCHECK(*at);
	return kontend_peek(word, at) ? word : 0;
}

/* Returns the first word from @at on that points to @sleep's task, or else the end of the search. */
static const unsigned long *find_task(const struct kontend_sleep *sleep, const unsigned long *at)
{
	const unsigned long *end = sleep->stack_end, task = (unsigned long)sleep->task;

	/* Every sleep for I/O comes here, so its loop has nothing else to test. */
	if (sleep->task == current) {
		while (at < end && READ_ONCE_NOCHECK(*at) != task)
			at++;
		return at;
	}
	while (at < end && stack_word(sleep, at) != task)
		at++;
	return at;
}

static bool is_linked(const struct list_head *node, const struct list_head *next)
{
	struct list_head *back;

	return next != node && (unsigned long)next >= TASK_SIZE_MAX &&
	       kontend_peek(back, &next->prev) && back == node;
}

/* Any word may be on a stack, and following one into a device's memory could have effects. */
static bool is_entry(const struct wait_queue_entry *entry, const struct wait_queue_entry *copy)
{
	return copy->flags <= U8_MAX && kontend_is_in_image((unsigned long)copy->func) &&
	       is_linked(&entry->entry, copy->entry.next);
}

/*
 * Returns the entry with which @sleep's task is in a wait queue, and copies it; or NULL. An entry
 * that an earlier wait left on the stack is in no queue, and nor is one that was woken.
 */
const struct wait_queue_entry *kontend_sleep_stack_entry(const struct kontend_sleep *sleep,
							 struct wait_queue_entry *copy)
{
	const unsigned long *at;

	for (at = find_task(sleep, sleep->stack); at < sleep->stack_end;
	     at = find_task(sleep, at + 1)) {
		const struct wait_queue_entry *entry =
			(const void *)at - offsetof(struct wait_queue_entry, private);

		if (kontend_peek(*copy, entry) && is_entry(entry, copy))
			return entry;
	}
	return NULL;
}

/* Returns the queue of the entry in @copy, if all its waiters are woken alike. This spoils @copy. */
struct wait_queue_head *kontend_sleep_stack_head(struct wait_queue_entry *copy)
{
	wait_queue_func_t waker = copy->func;
	unsigned int steps;

	for (steps = 0; steps < MAX_QUEUE_STEPS; steps++) {
		struct list_head *node = copy->entry.next;

		if (!kontend_peek(*copy, container_of(node, struct wait_queue_entry, entry)) ||
		    !is_linked(node, copy->entry.next))
			return NULL;
		if (copy->func != waker)
			return container_of(node, struct wait_queue_head, head);
	}
	return NULL;
}

/* Returns the queue that @sleep's task is in, if all its waiters are of the usual kind; or NULL. */
struct wait_queue_head *kontend_sleep_stack_queue(const struct kontend_sleep *sleep)
{
	struct wait_queue_entry copy;

	if (!kontend_sleep_stack_entry(sleep, &copy) || copy.func != autoremove_wake_function)
		return NULL;
	return kontend_sleep_stack_head(&copy);
}

/* Devices' registers can be mapped next to the kernel's image and the modules. */
static bool is_image_memory(unsigned long address)
{
	const struct page *page;

	if (!kontend_is_in_image(address) || !(is_vmalloc_addr((void *)address) ||
					       (address >= MODULES_VADDR && address < MODULES_END)))
		return false;
	page = vmalloc_to_page((void *)address);
	return page && pfn_valid(page_to_pfn(page));
}

static bool is_plain_memory(unsigned long address)
{
	return IS_ALIGNED(address, sizeof(long)) &&
	       (virt_addr_valid((void *)address) || is_image_memory(address));
}

#ifdef CONFIG_PREEMPT_RT

static struct list_head *first_waiter(void *lock, unsigned int type)
{
	return NULL;
}

#else

/* No header has these bits, of a mutex's owner and of an rwsem's count. */
#define MUTEX_HAS_WAITERS 1UL
#define RWSEM_HAS_WAITERS 2UL

static bool is_owner(unsigned long word)
{
	return virt_addr_valid((void *)ALIGN_DOWN(word, sizeof(u64)));
}

static bool is_contended_mutex(struct mutex *mutex)
{
	unsigned long owner;

	return kontend_peek(owner, (unsigned long *)&mutex->owner) && (owner & MUTEX_HAS_WAITERS) &&
	       is_owner(owner);
}

/* A reader may have left only flags in the owner field. */
static bool is_contended_rwsem(struct rw_semaphore *sem)
{
	unsigned long owner, count;

	return kontend_peek(count, (unsigned long *)&sem->count) && (count & RWSEM_HAS_WAITERS) &&
	       count <= U32_MAX && kontend_peek(owner, (unsigned long *)&sem->owner) &&
	       (owner < sizeof(u64) || is_owner(owner));
}

/* Any word may be on a stack, so this returns NULL unless @lock looks like one of @type. */
static struct list_head *first_waiter(void *lock, unsigned int type)
{
	struct list_head *first, **field = NULL;

	if (type == KONTEND_LOCK_MUTEX && is_contended_mutex(lock))
		field = kontend_queue_field((struct mutex *)lock);
	else if (type != KONTEND_LOCK_MUTEX && is_contended_rwsem(lock))
		field = kontend_queue_field((struct rw_semaphore *)lock);
	return field && kontend_peek(first, field) ? first : NULL;
}

#endif

static bool is_on_stack(const void *address, const struct task_struct *task)
{
	return (unsigned long)address - (unsigned long)task_stack_page(task) < THREAD_SIZE;
}

/* A waiter starts with its link in the queue, and lies on its task's stack. */
static bool is_queued(const struct task_struct *task, const struct list_head *first)
{
	const struct list_head *node = first;
	struct list_head *next;
	unsigned int steps;

	for (steps = 0; steps < MAX_QUEUE_STEPS; steps++) {
		if (is_on_stack(node, task))
			return true;
		if (!kontend_peek(next, &node->next) || next == first || !is_linked(node, next))
			break;
		node = next;
	}
	return false;
}

/*
 * Returns the mutex or rwsem, as @type says, in whose queue the sleeping @task is; or 0. The task
 * needs that address again, so it is on its stack. The caller checks that the task did not run.
 */
unsigned long kontend_sleep_stack_lock(const struct task_struct *task, unsigned int type)
{
	const unsigned long *at, *end;

	for (at = kontend_sleep_stack_range(task, &end); at < end; at++) {
		const struct list_head *first;
		unsigned long word;

		if (!kontend_peek(word, at) || !is_plain_memory(word) ||
		    is_on_stack((void *)word, task))
			continue;
		first = first_waiter((void *)word, type);
		if ((unsigned long)first >= TASK_SIZE_MAX && is_queued(task, first))
			return word;
	}
	return 0;
}

static bool has_writer(struct percpu_rw_semaphore *sem, const struct task_struct *task)
{
	struct task_struct *writer;
	struct list_head *first;
	int block;

	return kontend_peek(writer, (struct task_struct __force **)&sem->writer.task) &&
	       writer == task && kontend_peek(block, &sem->block.counter) && block == 1 &&
	       kontend_peek(first, &sem->waiters.head.next) &&
	       (first == &sem->waiters.head || is_linked(&sem->waiters.head, first));
}

static noinline struct percpu_rw_semaphore *search_percpu_rwsem(const struct kontend_sleep *sleep)
{
	const unsigned long *at = sleep->task == current ? (void *)current_stack_pointer :
							   sleep->stack;

	for (; at < sleep->stack_end; at++) {
		unsigned long word = stack_word(sleep, at);

		if (is_plain_memory(word) && has_writer((void *)word, sleep->task))
			return (void *)word;
	}
	return NULL;
}

/*
 * Returns the percpu-rwsem whose readers @sleep's task waits for, or NULL. Such a writer is in no
 * queue, but it needs the lock's address again, so that is in a register that calls preserve.
 */
noinline struct percpu_rw_semaphore *
kontend_sleep_stack_percpu_rwsem(const struct kontend_sleep *sleep)
{
	struct percpu_rw_semaphore *sem;

#ifndef __CHECKER__
	/* This saves all such registers on the stack, as the scheduler has for any other task. */
	__builtin_unwind_init();
#endif
	sem = search_percpu_rwsem(sleep);
	/* A tail call would take them off again. */
	barrier();
	return sem;
}
