// SPDX-License-Identifier: GPL-2.0-only
#include "describe/grace_period.h"

#include "describe/sleep_place.h"
#include "describe/stack.h"

/* Whoever waits for a completion is within this many frames of the scheduler. */
#define COMPLETION_FRAMES 4

struct kontend_task_notes kontend_grace_period_notes;

static bool completion_is_rcus(struct kontend_wait *scratch, const struct kontend_origin *origin)
{
	unsigned int i;

	kontend_stack_save(scratch, origin, COMPLETION_FRAMES);
	for (i = 0; i < scratch->nr_kernel; i++) {
		if (kontend_sleep_place(scratch->kernel_frames[i]) == KONTEND_PLACE_RCU)
			return true;
	}
	return false;
}

/* The current task is about to sleep uninterruptibly, from @origin. Runs inside the guard. */
void kontend_grace_period_note(struct kontend_wait *scratch, const struct kontend_origin *origin)
{
	enum kontend_place place = kontend_sleep_place(origin->ip);

	if (place == KONTEND_PLACE_RCU || (place == KONTEND_PLACE_TIMEOUT && !current->in_iowait &&
					   completion_is_rcus(scratch, origin)))
		kontend_note_set(&kontend_grace_period_notes, current, current->nvcsw + 1);
}
