// SPDX-License-Identifier: GPL-2.0-only
#include "totals.h"

#include <linux/module.h>
#include <linux/ktime.h>

bool kontend_totals_wanted = true;
module_param_named(totals, kontend_totals_wanted, bool, 0444);
MODULE_PARM_DESC(totals, "Keep totals by lock type; without them nothing is hooked while idle");

struct kontend_type_totals __percpu *kontend_cpu_totals __read_mostly;
static u64 loaded_ns;

int __init kontend_totals_init(void)
{
	kontend_cpu_totals =
		__alloc_percpu((KONTEND_TOTALS_UNREAD_ROW + 1) * sizeof(struct kontend_type_totals),
			       SMP_CACHE_BYTES);
	loaded_ns = ktime_get_mono_fast_ns();
	return kontend_cpu_totals ? 0 : -ENOMEM;
}

void kontend_totals_exit(void)
{
	free_percpu(kontend_cpu_totals);
}

u64 kontend_totals_duration_ns(void)
{
	return ktime_get_mono_fast_ns() - loaded_ns;
}
