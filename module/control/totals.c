// SPDX-License-Identifier: GPL-2.0-only
#include "control/totals.h"

#include <kontend/module.h>
#include <linux/ktime.h>
#include <linux/module.h>

#include "source/sources.h"
#include "timing/pairing.h"
#include "timing/spin.h"

static bool keep_totals = true;
module_param_named(totals, keep_totals, bool, 0444);
MODULE_PARM_DESC(totals, "Keep totals by lock type; without them nothing is hooked while idle");

static u64 loaded_ns;

bool kontend_totals_are_kept(void)
{
	return keep_totals;
}

/* The sources of these lock types stay attached for as long as the module is loaded. */
static u32 counted_types(void)
{
	return keep_totals ? KONTEND_KERNEL_TYPES : 0;
}

int __init kontend_totals_init(void)
{
	loaded_ns = ktime_get_mono_fast_ns();
	return kontend_sources_get(counted_types());
}

void kontend_totals_exit(void)
{
	kontend_sources_put(counted_types());
}

/* Add @cpu's sums and its unsettled spin, so that the totals neither lag nor go back. */
static void add_cpu(struct kontend_totals *totals, unsigned int cpu)
{
	const struct kontend_type_totals *sums =
		per_cpu_ptr(kontend_cpu_totals + totals->type, cpu);
	unsigned int seq, bucket, spin_bucket;
	u64 wait_ns, spin_bucket_count;

	/* Only the two figures that settling this spin would change need to be consistent. */
	do {
		u64 spin_ns = 0;
		bool unsettled;

		seq = kontend_spins_read_begin(cpu);
		unsettled = kontend_spins_read_unsettled(cpu, totals->type, &spin_ns);
		spin_bucket = kontend_bucket(spin_ns);
		spin_bucket_count = READ_ONCE(sums->buckets[spin_bucket]) + unsettled;
		wait_ns = READ_ONCE(sums->wait_ns) + spin_ns;
	} while (kontend_spins_read_retry(cpu, seq));

	totals->wait_ns += wait_ns;
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->buckets[bucket] += bucket == spin_bucket ? spin_bucket_count :
								   READ_ONCE(sums->buckets[bucket]);
}

int kontend_get_totals(struct kontend_totals *totals)
{
	unsigned int cpu, bucket;

	if (totals->size < offsetofend(struct kontend_totals, buckets) ||
	    totals->type >= KONTEND_TYPE_LIMIT ||
	    !kontend_type_in(totals->type, KONTEND_KERNEL_TYPES))
		return -EINVAL;
	if (!keep_totals)
		return -ENODATA;

	totals->count = 0;
	totals->wait_ns = 0;
	totals->duration_ns = ktime_get_mono_fast_ns() - loaded_ns;
	memset(totals->buckets, 0, sizeof(totals->buckets));
	for_each_possible_cpu(cpu)
		add_cpu(totals, cpu);
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->count += totals->buckets[bucket];
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_get_totals);
