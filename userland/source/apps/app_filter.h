/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Does for applications' events what a recorder does for the kernel's: it applies the request's
 * filter, sums the waits in the open period, and forwards the events that are wanted.
 */
#ifndef SOURCE_APPS_APP_FILTER_H
#define SOURCE_APPS_APP_FILTER_H

#include "source/apps/app.h"

struct app_filter {
	struct capture_sink *all_threads; /* takes the events of a process that is wanted whole */
	struct capture_sink *listed_threads; /* takes those of one that is wanted for its tids */

	/* private: */
	struct source_context *context;
	struct capture_sink last;
};

/* The context must have its sink. */
void app_filter_init(struct app_filter *filter, struct source_context *context);
/* Does nothing to one that is all zero. */
void app_filter_destroy(struct app_filter *filter);

/* Add to the open period @count waits of @app that were not read, and whose @type is wanted. */
void app_filter_add_dropped(const struct app *app, uint32_t type, uint64_t count, uint64_t wait_ns);

#endif
