/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How deep in calls each thread is. Start with all zero. */
#ifndef STAGES_CALL_DEPTH_H
#define STAGES_CALL_DEPTH_H

#include "capture/stream.h"
#include "util/intern.h"

struct call_depths {
	struct intern depths;
};

/*
 * The calls that are open around @annotation; a call and its return are outside their own. Give it
 * every annotation in order, also those that will not be shown. Interrupts count by CPU and context.
 */
uint32_t call_depth(struct call_depths *depths, const struct capture *capture,
		    const struct capture_annotation *annotation);
void call_depths_clear(struct call_depths *depths);

#endif
