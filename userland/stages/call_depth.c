// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/call_depth.h"

uint32_t call_depth(struct call_depths *depths, const struct capture *capture,
		    const struct capture_annotation *annotation)
{
	uint32_t tid = capture_task(capture, annotation->task)->tid;
	const uint32_t key[] = { annotation->node, annotation->context, tid,
				 tid ? 0 : annotation->cpu };
	uint32_t *depth;

	depths->depths.value_size = sizeof(*depth);
	if (annotation->kind == ANNOTATION_CALL) {
		depth = intern_get(&depths->depths, key, sizeof(key), NULL);
		return (*depth)++;
	}
	depth = intern_find(&depths->depths, key, sizeof(key));
	/* A recording can start inside a call. */
	if (!depth || !*depth)
		return 0;
	return annotation->kind == ANNOTATION_RETURN ? --*depth : *depth;
}

void call_depths_clear(struct call_depths *depths)
{
	intern_clear(&depths->depths);
}
