// SPDX-License-Identifier: GPL-2.0-only
#include "totals.h"

#include <kontend/module.h>
#include <linux/module.h>
#include <linux/ktime.h>

bool kontend_totals_wanted = true;
module_param_named(totals, kontend_totals_wanted, bool, 0444);
MODULE_PARM_DESC(totals, "Keep totals by lock type; without them nothing is hooked while idle");

struct kontend_type_totals __percpu *kontend_cpu_totals __read_mostly;
static u64 loaded_ns;

int __init kontend_totals_init(void)
{
	kontend_cpu_totals = __alloc_percpu(
		KONTEND_NR_KERNEL_LOCK_TYPES * sizeof(struct kontend_type_totals), SMP_CACHE_BYTES);
	loaded_ns = ktime_get_mono_fast_ns();
	return kontend_cpu_totals ? 0 : -ENOMEM;
}

void kontend_totals_exit(void)
{
	free_percpu(kontend_cpu_totals);
}

int kontend_get_totals(struct kontend_totals *totals)
{
	unsigned int cpu, bucket;

	if (totals->size < offsetofend(struct kontend_totals, buckets) ||
	    totals->type >= KONTEND_NR_KERNEL_LOCK_TYPES)
		return -EINVAL;
	if (!kontend_totals_wanted)
		return -ENODATA;

	totals->count = 0;
	totals->wait_ns = 0;
	totals->duration_ns = ktime_get_mono_fast_ns() - loaded_ns;
	memset(totals->buckets, 0, sizeof(totals->buckets));

	for_each_possible_cpu(cpu) {
		const struct kontend_type_totals *share =
			per_cpu_ptr(kontend_cpu_totals + totals->type, cpu);

		totals->wait_ns += READ_ONCE(share->wait_ns);
		for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++) {
			u64 count = READ_ONCE(share->buckets[bucket]);

			totals->buckets[bucket] += count;
			totals->count += count;
		}
	}
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_get_totals);
