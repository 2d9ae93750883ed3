// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/measure.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/infer_holder.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "live/live.h"
#include "util/message.h"
#include "util/units.h"

int measure_open(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	uint32_t flags = measurement->flags;
	struct kontend_config config;

	if (options->given & OPTION_INFER_HOLDERS)
		flags |= KONTEND_CONFIG_EVENTS;
	if (options_to_config(options, flags, &config, &measurement->filter))
		return EXIT_USAGE;

	signals_catch();
	/* Like a full disk, a limit on file sizes is to be a write error. */
	signal(SIGXFSZ, SIG_IGN);
	measurement->capture = capture_new();
	measurement->live = live_open_as(measurement->capture, &config, measurement->node_name);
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

static int run_periods(struct measurement *measurement, struct capture_sink *sink)
{
	uint64_t duration_ns = measurement->options->duration_ns;
	uint64_t period_ns = measurement->period_ms * NS_PER_MS;
	struct live *live = measurement->live;
	uint64_t now = kontend_now_ns(live_device(live));
	uint64_t end = duration_ns ? now + duration_ns : UINT64_MAX;
	uint64_t period_end = now + period_ns;
	int err = 0;

	while (!err && now < end && !is_over(measurement)) {
		if (now >= period_end) {
			/* After a stall, skip the periods that were missed. */
			period_end += ((now - period_end) / period_ns + 1) * period_ns;
			err = live_period(live, sink, measurement->lists_waiters);
		} else {
			err = live_wait(live, sink, howmany(MIN(period_end, end) - now, NS_PER_MS),
					signals_fd());
		}
		now = kontend_now_ns(live_device(live));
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
	if (options->command)
		return signals_stop() ?
			       0 :
			       child_start(&measurement->child, options->command, binary_stdout);
	if (!options->duration_ns && isatty(STDERR_FILENO))
		message("measuring; press Ctrl-C to stop");
	return 0;
}

int measure_run(struct measurement *measurement, struct capture_sink *sink)
{
	struct capture_sink *filter, *inference = NULL;
	int err;

	filter = filter_sink_new(measurement->capture, &measurement->filter, sink);
	if (measurement->options->given & OPTION_INFER_HOLDERS)
		inference = infer_holder_new(measurement->capture, filter);
	sink = inference ?: filter;

	err = start(measurement);
	measurement->started = !err;
	if (!err)
		err = run_periods(measurement, sink) ?: live_stop(measurement->live, sink);
	/* Leave the line on which the terminal echoed ^C. */
	if (signals_from_terminal() && isatty(STDERR_FILENO))
		fputc('\n', stderr);
	live_close(measurement->live);
	child_stop(&measurement->child);

	infer_holder_free(inference);
	filter_sink_free(filter);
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
