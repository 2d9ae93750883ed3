// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/untimed.h"

#include "source/machine.h"

/* With no reason to expect anything, searches take one part in this many of the time. */
#define SEARCH_SHARE 1000

void untimed_destroy(struct untimed *untimed)
{
	intern_clear(&untimed->starts);
	intern_clear(&untimed->earlier_starts);
}

void untimed_suspect(struct untimed *untimed, uint64_t min_wait_ns)
{
	untimed->doubt_ns = machine_now_ns() + min_wait_ns;
}

bool untimed_search_is_due(const struct untimed *untimed)
{
	return untimed->found || untimed->searched_ns <= untimed->doubt_ns ||
	       machine_now_ns() - untimed->searched_ns > untimed->cost_ns * SEARCH_SHARE;
}

void untimed_begin_search(struct untimed *untimed)
{
	intern_clear(&untimed->earlier_starts);
	untimed->earlier_starts = untimed->starts;
	untimed->starts = (struct intern){ .value_size = sizeof(uint64_t) };
	untimed->found = false;
	untimed->searched_ns = machine_now_ns();
}

void untimed_add(struct untimed *untimed, struct capture_waiter *waiter)
{
	const uint64_t *id = &waiter->wait_id, *known;
	uint64_t start_ns = untimed->has_searched ? waiter->time_ns : 0;

	untimed->found = true;
	waiter->flags |= WAITER_IS_UNTIMED;
	/* A traced lock's sleeper has no id, and is always older than the hooks. */
	if (waiter->elapsed_ns != CAPTURE_ELAPSED_UNKNOWN || !*id)
		return;
	known = intern_find(&untimed->earlier_starts, id, sizeof(*id));
	if (known)
		start_ns = *known;
	*(uint64_t *)intern_get(&untimed->starts, id, sizeof(*id), NULL) = start_ns;
	if (start_ns)
		waiter->elapsed_ns = waiter->time_ns - start_ns;
}

void untimed_end_search(struct untimed *untimed)
{
	untimed->cost_ns = machine_now_ns() - untimed->searched_ns;
	untimed->has_searched = true;
}
