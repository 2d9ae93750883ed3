// SPDX-License-Identifier: GPL-2.0-only
#include "timing/pairing.h"

struct kontend_type_totals __percpu *kontend_cpu_totals __read_mostly;
DEFINE_PER_CPU(u64, kontend_last_wait_id);

int __init kontend_pairing_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(kontend_last_wait_id, cpu) = cpu;
	kontend_cpu_totals = __alloc_percpu(
		(KONTEND_TOTALS_DISCARD + 1) * sizeof(struct kontend_type_totals), SMP_CACHE_BYTES);
	return kontend_cpu_totals ? 0 : -ENOMEM;
}

void kontend_pairing_exit(void)
{
	free_percpu(kontend_cpu_totals);
}
