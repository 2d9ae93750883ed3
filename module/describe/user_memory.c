// SPDX-License-Identifier: GPL-2.0-only
#include "describe/user_memory.h"

#include <linux/highmem.h>
#include <linux/sched/mm.h>

#include "compat.h"

/*
 * Prepare to read @task's memory, until kontend_user_memory_close(). This only tries the
 * mmap_lock, since a scan must not wait for a lock that may be the stuck one.
 */
bool kontend_user_memory_open(struct kontend_user_memory *memory, struct task_struct *task)
{
	*memory = (struct kontend_user_memory){ .mm = get_task_mm(task) };
	if (memory->mm && !mmap_read_trylock(memory->mm)) {
		mmput_async(memory->mm);
		memory->mm = NULL;
	}
	return memory->mm;
}

void kontend_user_memory_close(struct kontend_user_memory *memory)
{
	if (memory->page)
		put_page(memory->page);
	if (!memory->mm)
		return;
	mmap_read_unlock(memory->mm);
	mmput_async(memory->mm);
}

/* The bytes must lie in one page. */
bool kontend_user_memory_read_other(struct kontend_user_memory *memory, void *to, u64 address,
				    size_t bytes)
{
	unsigned long start = address & PAGE_MASK;
	void *mapped;

	if (!memory->mm || offset_in_page(address) + bytes > PAGE_SIZE)
		return false;
	if (!memory->page || memory->address != start) {
		if (memory->page)
			put_page(memory->page);
		memory->address = start;
		if (kontend_get_page(memory->mm, start, FOLL_NOFAULT, &memory->page) != 1) {
			memory->page = NULL;
			return false;
		}
	}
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
