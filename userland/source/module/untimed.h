/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Waits that the module is not timing: those older than its hooks, and those that it missed. Only
 * a search of all sleeping threads lists them, which is costly. An all-zero structure is ready.
 */
#ifndef SOURCE_MODULE_UNTIMED_H
#define SOURCE_MODULE_UNTIMED_H

#include "capture/stream.h"

struct untimed {
	uint64_t searched_ns; /* when the last search began; 0 before the first */
	uint64_t cost_ns;
	uint64_t doubt_ns; /* a search that begins before this may overlook one */
	bool has_searched;
	bool found; /* by the last search */
	struct intern starts; /* wait id -> its start, of those of unknown age in this search */
	struct intern earlier_starts;
};

void untimed_destroy(struct untimed *untimed);

/* One may just have begun. A search leaves it out until it has lasted @min_wait_ns. */
void untimed_suspect(struct untimed *untimed, uint64_t min_wait_ns);
bool untimed_search_is_due(const struct untimed *untimed);

void untimed_begin_search(struct untimed *untimed);
/* Note @waiter. If its age is unknown and an earlier search lacked it, it counts from now. */
void untimed_add(struct untimed *untimed, struct capture_waiter *waiter);
void untimed_end_search(struct untimed *untimed);

#endif
