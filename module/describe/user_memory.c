// SPDX-License-Identifier: GPL-2.0-only
#include "describe/user_memory.h"

#include <linux/completion.h>
#include <linux/highmem.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "compat.h"

/* On a machine that is in trouble, no worker may ever run. */
#define WORKER_PATIENCE (HZ / 4)

struct page_request {
	struct work_struct work;
	struct completion done;
	struct kontend_user_memory *memory;
};

/*
 * Prepare to read @task's memory, until kontend_user_memory_close(). This only tries the
 * mmap_lock, since a scan must not wait for a lock that may be the stuck one.
 */
void kontend_user_memory_open(struct kontend_user_memory *memory, struct task_struct *task)
{
	memory->page = NULL;
	memory->mm = get_task_mm(task);
	memory->has_lock = memory->mm && mmap_read_trylock(memory->mm);
	if (memory->mm && !memory->has_lock && memory->lacks_worker) {
		mmput_async(memory->mm);
		memory->mm = NULL;
	}
}

void kontend_user_memory_close(struct kontend_user_memory *memory)
{
	if (memory->page)
		put_page(memory->page);
	if (memory->has_lock)
		mmap_read_unlock(memory->mm);
	if (memory->mm)
		mmput_async(memory->mm);
}

static void get_own_page(struct work_struct *work)
{
	struct page_request *request = container_of(work, struct page_request, work);
	struct kontend_user_memory *memory = request->memory;
	struct page *page;

	kthread_use_mm(memory->mm);
	if (get_user_pages_fast_only(memory->address, 1, 0, &page) == 1)
		memory->page = page;
	kthread_unuse_mm(memory->mm);
	complete(&request->done);
}

/* Only a thread's own page tables can be walked without the lock, so a worker borrows them. */
static void get_page_without_lock(struct kontend_user_memory *memory)
{
	struct page_request request = { .memory = memory };

	INIT_WORK_ONSTACK(&request.work, get_own_page);
	init_completion(&request.done);
	queue_work(system_dfl_wq, &request.work);
	memory->lacks_worker = !wait_for_completion_timeout(&request.done, WORKER_PATIENCE);
	cancel_work_sync(&request.work);
	destroy_work_on_stack(&request.work);
}

/* Make the page at @start that of @memory. Returns false if it is not present. */
static bool turn_to_page(struct kontend_user_memory *memory, unsigned long start)
{
	struct page *page;

	if (memory->page)
		put_page(memory->page);
	memory->page = NULL;
	memory->address = start;
	if (memory->has_lock) {
		if (kontend_get_page(memory->mm, start, FOLL_NOFAULT, &page) == 1)
			memory->page = page;
	} else if (!memory->lacks_worker) {
		get_page_without_lock(memory);
	}
	return memory->page;
}

/* The bytes must lie in one page. */
bool kontend_user_memory_read_other(struct kontend_user_memory *memory, void *to, u64 address,
				    size_t bytes)
{
	unsigned long start = address & PAGE_MASK;
	void *mapped;

	if (!memory->mm || offset_in_page(address) + bytes > PAGE_SIZE)
		return false;
	if ((!memory->page || memory->address != start) && !turn_to_page(memory, start))
		return false;
	mapped = kmap_local_page(memory->page);
	memcpy(to, mapped + offset_in_page(address), bytes);
	kunmap_local(mapped);
	return true;
}

/* This avoids the hardened copy's checks, which take a lock on some kernels. */
static bool read_own(void *to, u64 address, size_t bytes)
{
	const void __user *from = u64_to_user_ptr(address);
	unsigned long left;

	if (!access_ok(from, bytes))
		return false;
	pagefault_disable();
	left = raw_copy_from_user(to, from, bytes);
	pagefault_enable();
	return !left;
}

/* Pages that cannot be read give zeros. */
void kontend_user_memory_copy(struct kontend_user_memory *memory, void *to, u64 address,
			      size_t bytes)
{
	while (bytes) {
		size_t part = min_t(size_t, bytes, PAGE_SIZE - offset_in_page(address));

		if (memory ? !kontend_user_memory_read_other(memory, to, address, part) :
			     !read_own(to, address, part))
			memset(to, 0, part);
		to += part;
		address += part;
		bytes -= part;
	}
}
