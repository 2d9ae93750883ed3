/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "record --trigger": remember the last seconds, and save them when something happens. */
#ifndef TRIGGER_TRIGGER_H
#define TRIGGER_TRIGGER_H

#include "capture/stream.h"
#include "os/clock.h"

/* Files hold whole periods, and open waits are looked for at the end of each. */
#define TRIGGER_PERIOD_MS 250
#define MAX_CONDITIONS 16
/* A file follows open waits for at most this long after its hit. */
#define TRIGGER_FOLLOW_NS (60 * NS_PER_SECOND)
/* Files belong to one incident unless there is this much calm between them. */
#define TRIGGER_CALM_NS (600 * NS_PER_SECOND)

/* An interval that is longer than @ns. */
struct interval_condition {
	const char *name; /* NULL for any */
	uint64_t ns;
};

struct trigger_options {
	bool given; /* any of them */
	unsigned int nr_conditions;
	uint64_t wait_ns; /* a longer wait is a hit; UINT64_MAX if none is */
	unsigned int nr_intervals;
	struct interval_condition intervals[MAX_CONDITIONS];
	uint64_t longest_ns; /* of those limits */

	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t hold_off_ns;
	unsigned int keep;
	uint64_t window_bytes;
};

struct trigger;

/*
 * Files are named after @pattern, as trigger/files.h describes. NULL, after a message, if they
 * cannot be written. It takes over SIGUSR1 and SIGUSR2, which request a save.
 */
struct trigger *trigger_new(const struct trigger_options *options, const char *pattern);
void trigger_free(struct trigger *trigger);

/* The sink for items with the ids of @capture, which may be reset between periods. Call once. */
struct capture_sink *trigger_start(struct trigger *trigger, struct capture *capture);
/* Save the hit that is still being gathered. Returns -EIO if any file could not be saved. */
int trigger_finish(struct trigger *trigger);
/* Say on standard error how many hits were saved and ignored. */
void trigger_print_counts(const struct trigger *trigger);

#endif
