// SPDX-License-Identifier: GPL-2.0-only
#include "describe/regions.h"

#include <linux/mm.h>
#include <linux/mmzone.h>
#include <linux/percpu.h>

/* Skip one region, or return true if it is the one that was asked for. */
static bool match_region(struct kontend_region *region, u32 *skip, u32 kind, u32 id,
			 unsigned long start, unsigned long bytes)
{
	if ((*skip)--)
		return false;
	region->kind = kind;
	region->id = id;
	region->start = start;
	region->bytes = bytes;
	return true;
}

int kontend_regions_get(struct kontend_region *region)
{
	unsigned long end_pfn = 0;
	u32 skip = region->index;
	unsigned int cpu;
	int node, zone;

	for_each_possible_cpu(cpu) {
		if (match_region(region, &skip, KONTEND_REGION_PERCPU, cpu, per_cpu_offset(cpu), 0))
			return 0;
	}

	for_each_online_node(node) {
		struct pglist_data *data = NODE_DATA(node);

		if (match_region(region, &skip, KONTEND_REGION_NODE, node, (unsigned long)data,
				 sizeof(*data)))
			return 0;
		for (zone = 0; zone < MAX_NR_ZONES; zone++) {
			if (match_region(region, &skip, KONTEND_REGION_ZONE_LOCK, node,
					 (unsigned long)&data->node_zones[zone].lock,
					 sizeof(spinlock_t)))
				return 0;
		}
		end_pfn = max(end_pfn, pgdat_end_pfn(data));
	}

	if (IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) &&
	    match_region(region, &skip, KONTEND_REGION_PAGES, sizeof(struct page),
			 (unsigned long)pfn_to_page(0), end_pfn * sizeof(struct page)))
		return 0;
	return -ENOENT;
}
