// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/file_time.h"

#include "stages/passed_time.h"

void file_time_init(struct file_time *stages, const struct file_time_options *options,
		    int64_t floor_ns, struct capture_sink *next)
{
	const struct filter *filter = options->filter;

	stages->passed_time = options->wants_passed_time ? passed_time_new(options->capture, next) :
							   NULL;
	stages->sink = stages->passed_time ?: next;
	clip_waits_init(&stages->clip, options->capture, filter, options->has_events, floor_ns,
			stages->sink);
	if (filter->min_wait_ns || filter->since_ns || filter->until_ns || floor_ns)
		stages->sink = &stages->clip.sink;
}

void file_time_destroy(struct file_time *stages)
{
	clip_waits_clear(&stages->clip);
	passed_time_free(stages->passed_time);
}

void file_time_end_chunk(struct file_time *stages)
{
	/* Clipping decodes the events in any case. */
	if (stages->sink == stages->passed_time)
		passed_time_limit_events(stages->passed_time);
}

void file_time_keep_ids(struct file_time *stages, struct id_set *kept)
{
	clip_waits_keep_ids(&stages->clip, kept);
	if (stages->passed_time)
		passed_time_keep_ids(stages->passed_time, kept);
}
