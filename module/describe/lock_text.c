// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sleeping locks live in .sched.text, after the scheduler's own functions, and the
 * linker puts the spinning locks' section after that one. Neither's bounds are
 * exported, so they are found from functions that are.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "describe/lock_text.h"

#include <linux/mutex.h>
#include <linux/semaphore.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#define SEARCH_BYTES SZ_512K
#define SEARCH_STEP 4

struct kontend_text kontend_lock_text __ro_after_init;
struct kontend_text kontend_debug_lock_text __ro_after_init;
struct kontend_text kontend_iterator_text __read_mostly;

/* Go back from @ip over the rest of its object file, which is mutex.o or semaphore.o. */
static unsigned long __init first_lock_function(unsigned long ip)
{
	char name[KSYM_SYMBOL_LEN];
	struct kontend_text text;

	while (kontend_symbol_find(ip - 1, &text, name) &&
	       (strstr(name, "mutex") || strstr(name, "down") || strstr(name, "__up")))
		ip = text.start;
	return ip;
}

/* The do_raw_*() functions follow the one function of spinlock_debug.o that is always exported. */
static void __init find_debug_lock_text(void)
{
#ifdef CONFIG_DEBUG_SPINLOCK
	unsigned long start = (unsigned long)__raw_spin_lock_init, end = start;
	char name[KSYM_SYMBOL_LEN];
	struct kontend_text text;

	while (kontend_symbol_find(end, &text, name) &&
	       (strstr(name, "do_raw_") || strstr(name, "lock_init") || strstr(name, "_bug")))
		end = text.start + text.bytes;
	kontend_debug_lock_text = (struct kontend_text){ start, end - start };
#endif
}

void __init kontend_lock_text_init(void)
{
	unsigned long mutex = (unsigned long)mutex_unlock, semaphore = (unsigned long)down_trylock;
	unsigned long start = first_lock_function(min(mutex, semaphore));
	unsigned long end = start;

	find_debug_lock_text();
	while (!in_lock_functions(end)) {
		end += SEARCH_STEP;
		if (end - start > SEARCH_BYTES) {
			pr_info("cannot find the lock functions; stacks will start inside them\n");
			return;
		}
	}
	while (in_lock_functions(end))
		end += SEARCH_STEP;
	kontend_lock_text = (struct kontend_text){ start, end - start };
}
