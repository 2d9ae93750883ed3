/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading an application's memory without faulting pages in. A NULL @memory means the current
 * task's, which can be read in any context. Reading another's may sleep.
 */
#ifndef KONTEND_DESCRIBE_USER_MEMORY_H
#define KONTEND_DESCRIBE_USER_MEMORY_H

#include <linux/mm_types.h>
#include <linux/uaccess.h>

struct kontend_user_memory {
	struct mm_struct *mm; /* NULL if nothing can be read */
	struct page *page; /* the one last read, with a reference; or NULL */
	unsigned long address; /* of @page */
	bool has_lock; /* the mmap_lock, for reading */
	bool lacks_worker; /* one did not come in time; this starts false and outlasts a close */
};

void kontend_user_memory_open(struct kontend_user_memory *memory, struct task_struct *task);
void kontend_user_memory_close(struct kontend_user_memory *memory);
bool kontend_user_memory_read_other(struct kontend_user_memory *memory, void *to, u64 address,
				    size_t bytes);
void kontend_user_memory_copy(struct kontend_user_memory *memory, void *to, u64 address,
			      size_t bytes);

/* Read @value from @address. Returns false if that cannot be done. */
#define kontend_user_memory_get(memory, value, address)                                           \
	({                                                                                        \
		bool ok_;                                                                         \
		if (unlikely(memory)) {                                                           \
			ok_ = kontend_user_memory_read_other(memory, &(value), address,           \
							     sizeof(value));                      \
		} else {                                                                          \
			pagefault_disable();                                                      \
			ok_ = !get_user(value, (typeof(value) __user *)u64_to_user_ptr(address)); \
			pagefault_enable();                                                       \
		}                                                                                 \
		ok_;                                                                              \
	})

#endif
