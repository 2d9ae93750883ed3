/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that puts what a capture lacks on a Chrome timeline, as viewers hide its "otherData". */
#ifndef FORMATS_CHROME_LOSSES_H
#define FORMATS_CHROME_LOSSES_H

#include "capture/stream.h"
#include "formats/chrome_events.h"

/* It forwards every item. */
struct chrome_losses {
	struct capture_sink sink;
	struct trace *trace;
	uint64_t lost_events; /* since the last period */
};

void chrome_losses_init(struct chrome_losses *losses, struct trace *trace,
			struct capture_sink *next);

#endif
