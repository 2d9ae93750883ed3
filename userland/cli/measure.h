/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement of the running machine, from the options to the exit status. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "cli/child.h"
#include "cli/options.h"
#include "util/output_file.h"

struct measurement {
	/* Set these before measure_open(). */
	const struct options *options;
	uint32_t flags; /* KONTEND_CONFIG_* bits: STATS, EVENTS, ANNOTATIONS, MERGE_* */
	const char *node_name; /* NULL for the host name */
	const struct counters_options *counters; /* NULL to sample none */
	unsigned int period_ms;
	bool lists_waiters; /* at the end of every period, not only of the last */
	mode_t output_mode;
	unsigned int output_flags; /* beside the options' */
	/* If set, @capture is replaced when it grows large, and this returns the sink for the new one. */
	struct capture_sink *(*renew)(struct measurement *measurement);

	struct capture *capture;
	struct output output;
	bool started; /* and something, the kernel or an application, was there to be measured */
	/* private: */
	struct live *live;
	struct filter filter;
	struct capture_sink *sink, *inference, *filtered;
	struct child child;
};

/*
 * Set up the recorder, and only then open the output, so that no file is replaced in vain.
 * Returns 0, or the status to exit with after a message.
 */
int measure_open(struct measurement *measurement);

/*
 * Measure for -d, until a signal, or until "-- COMMAND" ends, whichever is first, and
 * let go of the module. @sink gets only what passes the options' filters. Returns 0, or
 * a negative errno: the sink's, or one that has been explained.
 */
int measure_run(struct measurement *measurement, struct capture_sink *sink);

/* Close the output. Returns the status to exit with: the command's, unless @err or this fails. */
int measure_close(struct measurement *measurement, int err);

#endif
