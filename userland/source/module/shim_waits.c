// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/shim_waits.h"

#include <sys/param.h>

#include "capture/lock_types.h"
#include "names/shim.h"

/* A pthread lock whose stack has no rules can pass for a plain futex. */
#define SHIM_TYPES ((KONTEND_PROGRAM_TYPES & KONTEND_SLEEP_TYPES) | 1U << KONTEND_LOCK_FUTEX)
/* A stack that is cut before this many frames has not left the C library. */
#define TELLING_FRAMES 3

static struct source *find_follower(const struct source_context *context)
{
	for (size_t i = 0; i < context->nr_sources; i++) {
		if (context->sources[i]->ops->follows)
			return context->sources[i];
	}
	return NULL;
}

bool shim_waits_include(struct source_context *context, const struct wait_place *place)
{
	const struct kontend_stack *stack = place->stack;
	const uint64_t *frames = kontend_stack_frames(place->record, stack) + stack->nr_kernel;
	bool tells_nothing = stack->nr_user < TELLING_FRAMES &&
			     (place->record->flags & KONTEND_FLAG_USER_CUT);
	struct source *apps = find_follower(context);
	uint32_t pid = place->key->waiter.pid;

	if (!apps || !pid || !lock_type_in(place->key->type, SHIM_TYPES))
		return false;
	if (!names_has_shim_frame(context->names, pid, frames,
				  MIN(stack->nr_user, KONTEND_MARKED_FRAMES)) &&
	    !(tells_nothing && names_has_shim(context->names, pid)))
		return false;
	return apps->ops->follows(apps, pid);
}
