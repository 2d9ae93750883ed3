// SPDX-License-Identifier: GPL-2.0-only
/* The totals of all CPUs, for the device and for other modules. */
#include <kontend/module.h>
#include <linux/export.h>

#include "source/spin.h"
#include "totals.h"

int kontend_get_totals(struct kontend_totals *totals)
{
	unsigned int cpu, bucket;

	if (totals->size < offsetofend(struct kontend_totals, buckets) ||
	    totals->type >= KONTEND_NR_KERNEL_LOCK_TYPES)
		return -EINVAL;
	/* With totals, the source stays attached for as long as the module is loaded. */
	if (!kontend_totals_wanted)
		return -ENODATA;

	totals->count = 0;
	totals->wait_ns = 0;
	totals->duration_ns = kontend_totals_duration_ns();
	memset(totals->buckets, 0, sizeof(totals->buckets));
	for_each_possible_cpu(cpu)
		kontend_spins_add_totals(cpu, totals);
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->count += totals->buckets[bucket];
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_get_totals);
