// SPDX-License-Identifier: GPL-2.0-only
#include "describe/sleep_place.h"

#include <linux/module.h>

#include "shared/lock_functions.h"
#include "symbol.h"

static const char *const functions[] = {
	[KONTEND_PLACE_SCHEDULER] = "__switch_to __schedule schedule",
	[KONTEND_PLACE_SOCKET] = "__lock_sock",
	[KONTEND_PLACE_JOURNAL] =
		"wait_transaction_locked wait_transaction_switching add_transaction_credits start_this_handle jbd2_log_wait_commit jbd2_journal_wait_updates jbd2_journal_lock_updates xlog_grant_head_wait",
	[KONTEND_PLACE_VMA] = "__vma_start_exclude_readers __vma_enter_locked __vma_start_write",
	[KONTEND_PLACE_PERCPU_WRITER] = "percpu_down_write",
	[KONTEND_PLACE_PERCPU_QUEUE] = "percpu_rwsem_wait",
	[KONTEND_PLACE_BIT] = "bit_wait",
	[KONTEND_PLACE_TIMEOUT] = "schedule_timeout",
	[KONTEND_PLACE_RCU] =
		"__wait_rcu_gp synchronize_rcu synchronize_rcu_normal synchronize_rcu_expedited exp_funnel_lock rcu_barrier __synchronize_srcu srcu_barrier rcu_sync_enter rcu_barrier_tasks_generic",
	[KONTEND_PLACE_FD_TABLE] = "expand_files expand_fdtable",
	[KONTEND_PLACE_JOURNAL_BUFFER] = "do_get_write_access",
	[KONTEND_PLACE_MUTEX] = "__mutex_lock __mutex_lock_common __ww_mutex_lock",
	[KONTEND_PLACE_RWSEM_READER] = "rwsem_down_read_slowpath",
	[KONTEND_PLACE_RWSEM_WRITER] = "rwsem_down_write_slowpath",
	[KONTEND_PLACE_FOLIO_WAKER] = "wake_page_function",
	[KONTEND_PLACE_NO_RESTART] = "do_no_restart_syscall",
};

/* All CPUs share this. It is written once for each place that calls the scheduler. */
u64 kontend_place_cache[1 << KONTEND_PLACE_CACHE_BITS] __read_mostly;

/* Looking up a symbol is slow, but takes no lock. */
enum kontend_place kontend_sleep_place_learn(unsigned long ip)
{
	unsigned int place = ARRAY_SIZE(functions) - 1;
	char name[KSYM_SYMBOL_LEN];
	struct kontend_text text;

	if (!kontend_symbol_find(ip - 1, &text, name))
		return KONTEND_PLACE_OTHER;
	/* The compiler adds suffixes such as ".constprop.0". */
	*strchrnul(name, '.') = '\0';
	while (place != KONTEND_PLACE_OTHER && !kontend_has_word(functions[place], name))
		place--;
	WRITE_ONCE(kontend_place_cache[hash_long(ip, KONTEND_PLACE_CACHE_BITS)], ip << 8 | place);
	return place;
}

/* A module that comes may have the addresses of one that went. */
static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kontend_place_cache); i++)
		WRITE_ONCE(kontend_place_cache[i], 0);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int __init kontend_sleep_places_init(void)
{
	return register_module_notifier(&module_notifier);
}

void kontend_sleep_places_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
