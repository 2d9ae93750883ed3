/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement of the running machine, from start to end. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "capture/stream.h"
#include "cli/options.h"

struct measurement {
	struct capture *capture;
	struct capture_sink *sink;
	uint32_t flags; /* KONTEND_CONFIG_* bits to add to the options': STATS, EVENTS, MERGE_* */
	unsigned int period_ms; /* 0 for a second */
	/* Out: what to exit with if all else goes well; the status of "-- COMMAND", or 0. */
	int exit_status;
};

/*
 * Measure for -d, until SIGINT, SIGTERM or SIGHUP, or until "-- COMMAND" ends,
 * whichever is first. The sink gets only what passes the options' filters.
 * Returns 0, or a negative errno: the sink's, or one that has been explained.
 */
int measure(const struct options *options, struct measurement *measurement);

#endif
