// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/measure.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/last_resort.h"
#include "cli/options_request.h"
#include "cli/signals.h"
#include "cli/user_locks.h"
#include "os/clock.h"
#include "source/module/device.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* Returns 0, or the status to exit with. */
static int prepare_user_locks(const struct options *options)
{
	const struct filter *filter = &options->filter;

	if (!(options->given & OPTION_USER_LOCKS))
		return 0;
	if (!options->command && !filter->nr_pids && !filter->nr_tids) {
		message("--user-locks needs a program; leave it out, as the module sees applications' locks by itself, or give -- COMMAND, or -p for one that has the shim preloaded");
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
	/* Like a full disk, a closed pipe or a limit on file sizes is to be a write error. */
	signal(SIGPIPE, SIG_IGN);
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

/*
 * Would sharing standard output do harm? The command would damage a capture. It would also die
 * of SIGPIPE once a reader such as head has had enough of our lines.
 */
static bool needs_stdout_alone(const struct measurement *measurement)
{
	struct stat ours, standard;

	if (fstat(fileno(measurement->output.file), &ours) || fstat(STDOUT_FILENO, &standard) ||
	    ours.st_dev != standard.st_dev || ours.st_ino != standard.st_ino)
		return false;
	if (measurement->output_flags & OUTPUT_BINARY)
		return measurement->output.file == stdout || !S_ISCHR(ours.st_mode);
	return measurement->prints_as_it_goes && (S_ISFIFO(ours.st_mode) || S_ISSOCK(ours.st_mode));
}

static int start_command(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	struct child *child = &measurement->child;
	int err = child_start(child, options->command, needs_stdout_alone(measurement));

	if (err)
		return err;
	if (options->duration_ns)
		child->deadline_ns = read_clock_ns(CLOCK_MONOTONIC) + options->duration_ns;
	last_resort_arm(child);
	return session_set_command(measurement->session, child->pid);
}

static int start(struct measurement *measurement, struct capture_sink *sink)
{
	const struct options *options = measurement->options;
	int err = session_start(measurement->session, sink);

	if (err)
		return err;
	if (options->command)
		return signals_stop() ? 0 : start_command(measurement);
	if (!isatty(STDERR_FILENO))
		return 0;
	if (options->duration_ns)
		message("measuring for %s; press Ctrl-C to stop sooner",
			format_duration(options->duration_ns).text);
	else
		message("measuring; press Ctrl-C to stop");
	return 0;
}

static int run_session(struct measurement *measurement)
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
		err = run_session(measurement);
	/* Leave the line on which the terminal echoed ^C. */
	if (signals_from_terminal() && isatty(STDERR_FILENO))
		fputc('\n', stderr);
	/* A busy kernel thread can hold up an unload for minutes. */
	measurement->device = device_put_off_unload();
	session_close(measurement->session);
	measurement->command_goes_on = err;
	if (!err)
		child_stop(&measurement->child);
	return err;
}

/* Returns false if anything has failed. */
static bool close_output(struct measurement *measurement, int err)
{
	if (!measurement->started) {
		output_discard(&measurement->output);
		return false;
	}
	/* A stream that failed earlier is explained from errno, which has changed since. */
	if (err)
		errno = -err;
	return !output_close(&measurement->output) && !err;
}

int measure_close(struct measurement *measurement, int err)
{
	struct child *child = &measurement->child;
	bool good = close_output(measurement, err);

	device_close(measurement->device);
	capture_free(measurement->capture);
	last_resort_disarm();
	if (measurement->command_goes_on)
		return child_wait_unmeasured(child);
	return good || child->status ? child->status : EXIT_FAILURE;
}
