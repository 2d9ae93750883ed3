/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The functions that show a sleeping thread to wait for a lock. This header is not installed. */
#ifndef KONTEND_SHARED_LOCK_FUNCTIONS_H
#define KONTEND_SHARED_LOCK_FUNCTIONS_H

#include <linux/kontend_record.h>
#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <stdbool.h>
#include <string.h>
#endif

/* @words have a space between them. It may be NULL. */
static inline bool kontend_has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	if (!words || !length || strchr(word, ' '))
		return false;
	for (const char *at = words; (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* The KONTEND_LOCK_* that a thread waits for while it sleeps in @function, or -1. */
static inline int kontend_lock_function(const char *function)
{
	static const char *const functions[] = {
		[KONTEND_LOCK_MUTEX] =
			"__mutex_lock __mutex_lock_common __ww_mutex_lock mutex_lock mutex_lock_killable mutex_lock_interruptible",
		[KONTEND_LOCK_RWSEM_READ] = "rwsem_down_read_slowpath __rwbase_read_lock down_read",
		[KONTEND_LOCK_RWSEM_WRITE] =
			"rwsem_down_write_slowpath rwbase_write_lock down_write",
		[KONTEND_LOCK_PERCPU_RWSEM_READ] = "__percpu_down_read",
		[KONTEND_LOCK_PERCPU_RWSEM_WRITE] = "percpu_down_write",
		[KONTEND_LOCK_RT_MUTEX] =
			"rt_mutex_slowlock_block rt_mutex_slowlock __rt_mutex_slowlock __rt_mutex_slowlock_locked rtlock_slowlock_locked rt_mutex_lock",
		[KONTEND_LOCK_SEMAPHORE] =
			"__down_common __down __down_killable __down_interruptible __down_timeout",
	};

	for (int type = 0; type < (int)(sizeof(functions) / sizeof(*functions)); type++)
		if (kontend_has_word(functions[type], function))
			return type;
	return -1;
}

/* Does @function lie between the scheduler and a lock function, though linked with neither? */
static inline bool kontend_sleep_helper(const char *function)
{
	return kontend_has_word("percpu_rwsem_wait rt_mutex_schedule __switch_to", function);
}

#endif
