/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stages that one file's waits go through to be clipped, and put where their time passed. */
#ifndef STAGES_FILE_TIME_H
#define STAGES_FILE_TIME_H

#include "stages/clip_waits.h"

struct file_time_options {
	const struct capture *capture;
	const struct filter *filter; /* for its minimum wait and time range */
	bool has_events;
	bool wants_passed_time;
};

struct file_time {
	struct capture_sink *sink; /* the first stage */
	struct clip_waits clip;
	/* private: */
	struct capture_sink *passed_time; /* or NULL */
};

/* Nothing before @floor_ns on the wall clock is kept, unless that is 0. */
void file_time_init(struct file_time *stages, const struct file_time_options *options,
		    int64_t floor_ns, struct capture_sink *next);
void file_time_destroy(struct file_time *stages);
/* Call this after each chunk. */
void file_time_end_chunk(struct file_time *stages);

/* Add the ids that the stages hold between two periods to @kept. */
void file_time_keep_ids(struct file_time *stages, struct id_set *kept);

#endif
