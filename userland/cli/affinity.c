// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/affinity.h"

#include <linux/kontend.h>
#include <sched.h>

#include "source/cpu_list.h"

#define WORDS (KONTEND_MAX_CPUS / 64)

static uint64_t inherited[WORDS];
static bool has_left;

void affinity_leave_isolated(void)
{
	uint64_t isolated[WORDS] = { 0 }, rest[WORDS], any = 0;

	cpu_list_read("isolated", isolated);
	cpu_list_read("nohz_full", isolated);
	if (sched_getaffinity(0, sizeof(inherited), (cpu_set_t *)inherited))
		return;
	for (size_t i = 0; i < WORDS; i++) {
		rest[i] = inherited[i] & ~isolated[i];
		any |= inherited[i] & isolated[i];
	}
	/* The kernel refuses an empty set. */
	has_left = any && !sched_setaffinity(0, sizeof(rest), (cpu_set_t *)rest);
}

void affinity_restore_inherited(void)
{
	if (has_left)
		sched_setaffinity(0, sizeof(inherited), (cpu_set_t *)inherited);
}
