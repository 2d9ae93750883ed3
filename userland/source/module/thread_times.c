// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/thread_times.h"

#include <stdlib.h>

#include "source/module/device.h"
#include "stages/filter_threads.h"

int thread_times_collect(struct source_context *context, struct kontend *device)
{
	struct capture_thread_times *stored = &context->open.period.threads;
	struct kontend_thread_times times = { .size = sizeof(times) };
	char *text;
	int err;

	if (!request_times_threads(&context->request))
		return 0;
	err = kontend_read_thread_times(device, &times);
	if (err)
		return device_explain(err, "read the threads' times");

	text = filter_threads_text(&context->request.filter);
	stored->filter = capture_add_text(context->capture, text);
	stored->is_narrowed = filter_narrows_locks(&context->request.filter);
	stored->overflows = times.overflows;
	memcpy(stored->ns, times.ns, sizeof(stored->ns));
	free(text);
	return 0;
}
