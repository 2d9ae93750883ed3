// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/measure.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "stages/infer_holder.h"
#include "cli/command.h"
#include "cli/options_config.h"
#include "cli/signals.h"
#include "cli/user_locks.h"
#include "source/live.h"
#include "source/machine.h"
#include "util/message.h"
#include "util/units.h"

#define MAX_REMEMBERED 30000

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

static struct live *open_live(struct measurement *measurement, const struct kontend_config *config)
{
	const struct options *options = measurement->options;
	const struct live_request request = {
		.config = config,
		.counters = measurement->counters,
		.node_name = measurement->node_name,
		.cgroup = options->filter.cgroup,
		.instrumented = config->flags & (KONTEND_CONFIG_STATS | KONTEND_CONFIG_ANNOTATIONS),
		.around_command = options->command,
		.expects_apps = options->given & OPTION_USER_LOCKS,
	};

	return live_open_request(measurement->capture, &request);
}

int measure_open(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	uint32_t flags = measurement->flags;
	struct kontend_config config;
	int status;

	if (options->given & OPTION_INFER_HOLDERS)
		flags |= KONTEND_CONFIG_EVENTS;
	if (options_to_config(options, flags, &config, &measurement->filter))
		return EXIT_USAGE;
	status = prepare_user_locks(options);
	if (status)
		return status;

	signals_catch();
	/* Like a full disk, a limit on file sizes is to be a write error. */
	signal(SIGXFSZ, SIG_IGN);
	measurement->capture = capture_new();
	measurement->live = open_live(measurement, &config);
	if (measurement->live &&
	    !output_open(&measurement->output, options->output, measurement->output_mode,
			 options->output_flags | measurement->output_flags))
		return 0;
	live_close(measurement->live);
	capture_free(measurement->capture);
	return EXIT_FAILURE;
}

static bool is_over(struct measurement *measurement)
{
	return signals_stop() ||
	       (measurement->options->command && child_has_ended(&measurement->child));
}

/* Put the options' inference and filters in front of @sink. */
static void connect_sink(struct measurement *measurement, struct capture_sink *sink)
{
	measurement->filtered = filter_sink_new(measurement->capture, &measurement->filter, sink);
	measurement->inference = NULL;
	if (measurement->options->given & OPTION_INFER_HOLDERS)
		measurement->inference =
			infer_holder_new(measurement->capture, measurement->filtered);
	measurement->sink = measurement->inference ?: measurement->filtered;
}

static void disconnect_sink(struct measurement *measurement)
{
	infer_holder_free(measurement->inference);
	filter_sink_free(measurement->filtered);
}

/* A dictionary only grows, so start another if the consumer needs no history. */
static void forget_if_large(struct measurement *measurement)
{
	struct capture *old = measurement->capture;

	if (!measurement->renew || !capture_exceeds(old, MAX_REMEMBERED))
		return;
	disconnect_sink(measurement);
	measurement->capture = capture_new();
	live_renew(measurement->live, measurement->capture);
	connect_sink(measurement, measurement->renew(measurement));
	capture_free(old);
}

/* No file is replaced until there is something to measure. */
static int publish_if_started(struct measurement *measurement)
{
	int err;

	if (measurement->started || !live_sees_anything(measurement->live))
		return 0;
	err = output_publish(&measurement->output);
	measurement->started = !err;
	return err;
}

static int run_periods(struct measurement *measurement)
{
	uint64_t duration_ns = measurement->options->duration_ns;
	uint64_t period_ns = measurement->period_ms * NS_PER_MS;
	struct live *live = measurement->live;
	uint64_t now = machine_now_ns();
	uint64_t end = duration_ns ? now + duration_ns : UINT64_MAX;
	uint64_t period_end = now + period_ns;
	int err = 0;

	while (!err && now < end && !is_over(measurement)) {
		if (now >= period_end) {
			/* After a stall, skip the periods that were missed. */
			period_end += ((now - period_end) / period_ns + 1) * period_ns;
			err = live_period(live, measurement->sink, measurement->lists_waiters);
			forget_if_large(measurement);
		} else {
			err = live_wait(live, measurement->sink,
					howmany(MIN(period_end, end) - now, NS_PER_MS),
					signals_fd());
		}
		err = err ?: publish_if_started(measurement);
		now = machine_now_ns();
	}
	return err;
}

static int start(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	bool binary_stdout = measurement->output.file == stdout &&
			     (measurement->output_flags & OUTPUT_BINARY);
	int err = live_start(measurement->live);

	if (err)
		return err;
	if (options->command && signals_stop())
		return 0;
	if (options->command)
		return child_start(&measurement->child, options->command, binary_stdout) ?:
			       live_set_command(measurement->live, measurement->child.pid);
	if (!options->duration_ns && isatty(STDERR_FILENO))
		message("measuring; press Ctrl-C to stop");
	return 0;
}

static int finish(struct measurement *measurement)
{
	int err = live_stop(measurement->live, measurement->sink) ?:
								    publish_if_started(measurement);

	if (err || measurement->started)
		return err;
	message("nothing was measured: %s is not instrumented, and the kernel's side is missing; run this as root, or add --user-locks",
		measurement->child.name ?: "the command");
	return -ENODEV;
}

int measure_run(struct measurement *measurement, struct capture_sink *sink)
{
	int err;

	connect_sink(measurement, sink);
	err = start(measurement) ?: publish_if_started(measurement);
	if (!err)
		err = run_periods(measurement) ?: finish(measurement);
	/* Leave the line on which the terminal echoed ^C. */
	if (signals_from_terminal() && isatty(STDERR_FILENO))
		fputc('\n', stderr);
	live_close(measurement->live);
	child_stop(&measurement->child);
	disconnect_sink(measurement);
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
