/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cutting and adding up the times in which the module watched for spinners' holders. */
#ifndef CAPTURE_SPIN_WATCH_H
#define CAPTURE_SPIN_WATCH_H

#include <linux/kontend.h>
#include <stdint.h>
#include <sys/param.h>

/* The part of @watch between two moments. Where in its span it was armed is not known. */
static inline struct kontend_spin_watch spin_watch_within(struct kontend_spin_watch watch,
							  uint64_t from_ns, uint64_t to_ns)
{
	uint64_t start_ns = MAX(watch.start_ns, from_ns), end_ns = MIN(watch.end_ns, to_ns);
	struct kontend_spin_watch part = { .withheld_ns = MIN(watch.withheld_ns, to_ns - from_ns) };

	if (start_ns >= end_ns || !watch.armed_ns)
		return part;
	part.start_ns = start_ns;
	part.end_ns = end_ns;
	part.armed_ns = (__uint128_t)MIN(watch.armed_ns, watch.end_ns - watch.start_ns) *
			(end_ns - start_ns) / (watch.end_ns - watch.start_ns);
	return part;
}

static inline void spin_watch_add(struct kontend_spin_watch *sum, struct kontend_spin_watch part)
{
	sum->withheld_ns += part.withheld_ns;
	if (!part.armed_ns)
		return;
	sum->start_ns = sum->armed_ns ? MIN(sum->start_ns, part.start_ns) : part.start_ns;
	sum->end_ns = MAX(sum->end_ns, part.end_ns);
	sum->armed_ns += part.armed_ns;
}

#endif
