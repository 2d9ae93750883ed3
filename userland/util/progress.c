// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "util/units.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define DELAY_NS (100 * NS_PER_MS)
#define ERASE_LINE "\033[K"

void progress_start(struct progress *progress, const char *verb, uint64_t total_bytes)
{
	*progress = (struct progress){ .verb = verb, .total_bytes = total_bytes };
	/* The test also fails for a job in the background, which should keep quiet. */
	if (tcgetpgrp(STDERR_FILENO) == getpgrp())
		progress->next_ns = read_clock_ns(CLOCK_MONOTONIC) + FIRST_DELAY_NS;
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	progress->done_bytes += bytes;
	if (!progress->next_ns || read_clock_ns(CLOCK_MONOTONIC) < progress->next_ns)
		return;
	/* The cursor goes back to the start, so that a message, which is longer, covers this. */
	if (progress->done_bytes <= progress->total_bytes)
		fprintf(stderr, ERASE_LINE "%s: %s of %s\r", progress->verb,
			format_percent(progress->done_bytes, progress->total_bytes).text,
			format_size(progress->total_bytes).text);
	else
		fprintf(stderr, ERASE_LINE "%s: %s\r", progress->verb,
			format_size(progress->done_bytes).text);
	progress->shown = true;
	progress->next_ns = read_clock_ns(CLOCK_MONOTONIC) + DELAY_NS;
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs(ERASE_LINE, stderr);
	progress->shown = false;
}
