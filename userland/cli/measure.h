/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One measurement of the running machine, from the options to the exit status. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "cli/child.h"
#include "cli/options.h"
#include "source/session.h"
#include "util/output_file.h"

struct measurement {
	/* Set these before measure_open(). */
	const struct options *options;
	struct request request; /* measure_open() adds what the shared options say */
	mode_t output_mode;
	unsigned int output_flags; /* beside the options' */
	bool prints_as_it_goes; /* and not only at the end */

	struct capture *capture;
	struct output output;
	bool started; /* and something, the kernel or an application, was there to be measured */
	/* private: */
	struct session *session;
	struct session_driver driver;
	struct kontend *device; /* it keeps the module until the output is written */
	struct child child;
	bool command_goes_on; /* measuring failed, so nothing has stopped it */
};

/*
 * Set up the recorder, and only then open the output, so that no file is replaced in vain.
 * Returns 0, or the status to exit with after a message.
 */
int measure_open(struct measurement *measurement);

/*
 * Measure for -d, until a signal, or until "-- COMMAND" ends, whichever is first, and
 * let go of the module. @sink gets only what matches the options' filters. Returns 0, or
 * a negative errno: the sink's, or one that has been explained. A failure leaves the command
 * running.
 */
int measure_run(struct measurement *measurement, struct capture_sink *sink);

/*
 * Close the output, and wait for a command that still runs. Returns the status to exit with: the
 * command's, but 1 in place of 0 if @err is set or this fails.
 */
int measure_close(struct measurement *measurement, int err);

#endif
