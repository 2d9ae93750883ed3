// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/measure.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options_request.h"
#include "cli/signals.h"
#include "cli/user_locks.h"
#include "util/alloc.h"
#include "util/message.h"

/* Returns 0, or the status to exit with. */
static int prepare_user_locks(const struct options *options)
{
	const struct filter *filter = &options->filter;

	if (!(options->given & OPTION_USER_LOCKS))
		return 0;
	if (!options->command && !filter->nr_pids && !filter->nr_tids) {
		message("--user-locks needs a program; give -- COMMAND, or -p for one that has the shim preloaded");
		return EXIT_USAGE;
	}
	for (uint32_t i = 0; i < filter->nr_pids; i++)
		user_locks_check(filter->pids[i]);
	return options->command && user_locks_preload(options->command[0]) ? EXIT_FAILURE : 0;
}

int measure_open(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	int status;

	if (options_to_request(options, &measurement->request))
		return EXIT_USAGE;
	status = prepare_user_locks(options);
	if (status)
		return status;

	signals_catch();
	/* Like a full disk, a limit on file sizes is to be a write error. */
	signal(SIGXFSZ, SIG_IGN);
	measurement->capture = capture_new();
	if (!session_open(&measurement->session, measurement->capture, &measurement->request) &&
	    !output_open(&measurement->output, options->output, measurement->output_mode,
			 options->output_flags | measurement->output_flags))
		return 0;
	session_close(measurement->session);
	capture_free(measurement->capture);
	return EXIT_FAILURE;
}

/* No file is replaced until there is something to measure. */
static int publish_if_started(struct measurement *measurement)
{
	int err;

	if (measurement->started || !session_sees_anything(measurement->session))
		return 0;
	err = output_publish(&measurement->output);
	measurement->started = !err;
	return err;
}

static int check_over(struct session_driver *driver)
{
	struct measurement *measurement = container_of(driver, struct measurement, driver);
	int err = publish_if_started(measurement);

	if (err)
		return err;
	return signals_stop() ||
	       (measurement->options->command && child_has_ended(&measurement->child));
}

static int start(struct measurement *measurement, struct capture_sink *sink)
{
	const struct options *options = measurement->options;
	bool binary_stdout = measurement->output.file == stdout &&
			     (measurement->output_flags & OUTPUT_BINARY);
	int err = session_start(measurement->session, sink);

	if (err)
		return err;
	if (options->command && signals_stop())
		return 0;
	if (options->command) {
		err = child_start(&measurement->child, options->command, binary_stdout);
		return err ?: session_set_command(measurement->session, measurement->child.pid);
	}
	if (!options->duration_ns && isatty(STDERR_FILENO))
		message("measuring; press Ctrl-C to stop");
	return 0;
}

static int run(struct measurement *measurement)
{
	int err;

	measurement->driver =
		(struct session_driver){ .check = check_over, .wake_fd = signals_fd() };
	err = session_run(measurement->session, &measurement->driver);
	if (!err)
		err = publish_if_started(measurement);
	if (err || measurement->started)
		return err;
	message("nothing was measured: %s is not instrumented, and the kernel's side is missing; run this as root, or add --user-locks",
		measurement->child.name ?: "the command");
	return -ENODEV;
}

int measure_run(struct measurement *measurement, struct capture_sink *sink)
{
	int err = start(measurement, sink);

	if (!err)
		err = run(measurement);
	/* Leave the line on which the terminal echoed ^C. */
	if (signals_from_terminal() && isatty(STDERR_FILENO))
		fputc('\n', stderr);
	session_close(measurement->session);
	child_stop(&measurement->child);
	return err;
}

int measure_close(struct measurement *measurement, int err)
{
	capture_free(measurement->capture);
	if (!measurement->started) {
		output_discard(&measurement->output);
		return measurement->child.status ?: EXIT_FAILURE;
	}
	/* A stream that failed earlier is explained from errno, which has changed since. */
	if (err)
		errno = -err;
	return output_close(&measurement->output) || err ? EXIT_FAILURE : measurement->child.status;
}
