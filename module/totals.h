/* SPDX-License-Identifier: GPL-2.0-only */
/* Every wait since the module was loaded, by lock type. */
#ifndef KONTEND_TOTALS_H
#define KONTEND_TOTALS_H

#include <linux/kontend.h>
#include <linux/percpu.h>

struct kontend_type_totals {
	u64 wait_ns;
	u64 buckets[KONTEND_NR_BUCKETS];
};

/* A row for each type, and one for waits that are not to count. */
#define KONTEND_TOTALS_UNREAD_ROW KONTEND_NR_KERNEL_LOCK_TYPES
extern struct kontend_type_totals __percpu *kontend_cpu_totals;
extern bool kontend_totals_wanted;

/* Inside the guard. */
static __always_inline void kontend_totals_add(unsigned int row, u64 wait_ns, unsigned int bucket)
{
	struct kontend_type_totals __percpu *totals = kontend_cpu_totals + row;

	raw_cpu_add(totals->wait_ns, wait_ns);
	raw_cpu_inc(totals->buckets[bucket]);
}

static inline const struct kontend_type_totals *kontend_totals_of(unsigned int cpu,
								  unsigned int type)
{
	return per_cpu_ptr(kontend_cpu_totals + type, cpu);
}

u64 kontend_totals_duration_ns(void);
int kontend_totals_init(void);
void kontend_totals_exit(void);

#endif
