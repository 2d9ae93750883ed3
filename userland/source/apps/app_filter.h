/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Does for applications' events what a recorder does for the kernel's: it applies the
 * configuration's filters, adds the waits up in the pending period, and passes on what is wanted.
 */
#ifndef SOURCE_APPS_APP_FILTER_H
#define SOURCE_APPS_APP_FILTER_H

#include "source/context.h"

struct app_outlet {
	struct live_context *context;
	struct capture_sink end;
	struct capture_sink *for_processes;
	struct capture_sink *for_tids;
};

/* It lasts as long as the context's capture. */
void app_outlet_init(struct app_outlet *outlet, struct live_context *context);
void app_outlet_destroy(struct app_outlet *outlet);

/* Where a process's events go to reach @sink. With @only_tids, the configuration's count. */
struct capture_sink *app_outlet_to(struct app_outlet *outlet, struct capture_sink *sink,
				   bool only_tids);

#endif
