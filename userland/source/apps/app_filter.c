// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/app_filter.h"

#include <string.h>

#include "stages/filter.h"
#include "util/alloc.h"

static struct live_context *context_of(struct capture_sink *sink)
{
	return container_of(sink, struct app_outlet, end)->context;
}

static int pass_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct live_context *context = context_of(sink);

	if (context_wants(context, KONTEND_CONFIG_STATS))
		sink_wait(&context->pending.sink, wait);
	return context_wants(context, KONTEND_CONFIG_EVENTS) ? sink_wait(sink->next, wait) : 0;
}

static int pass_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return context_wants(context_of(sink), KONTEND_CONFIG_EVENTS) ?
		       sink_loss(sink->next, loss) :
		       0;
}

/* Filters look for a taker when they are made, which is before there is a next sink. */
static int pass_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	return sink_annotation(sink->next, annotation);
}

static int pass_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return sink_waiter(&context_of(sink)->pending.sink, waiter);
}

void app_outlet_init(struct app_outlet *outlet, struct live_context *context)
{
	const struct kontend_config *config = &context->config;
	struct filter filter = {
		.cgroup = context->cgroup,
		.has_cpus = context_wants(context, KONTEND_CONFIG_CPU_FILTER),
		.type_mask = config->type_mask,
	};

	outlet->context = context;
	outlet->end = (struct capture_sink){ .wait = pass_event,
					     .loss = pass_loss,
					     .annotation = pass_annotation,
					     .waiter = pass_waiter };
	memcpy(filter.cpu_mask, config->cpu_mask, sizeof(filter.cpu_mask));
	outlet->for_processes = filter_sink_new(context->capture, &filter, &outlet->end);
	memcpy(filter.tids, config->tids, sizeof(filter.tids));
	filter.nr_tids = config->nr_tids;
	outlet->for_tids = filter_sink_new(context->capture, &filter, &outlet->end);
}

void app_outlet_destroy(struct app_outlet *outlet)
{
	filter_sink_free(outlet->for_processes);
	filter_sink_free(outlet->for_tids);
}

struct capture_sink *app_outlet_to(struct app_outlet *outlet, struct capture_sink *sink,
				   bool only_tids)
{
	outlet->end.next = sink;
	return only_tids ? outlet->for_tids : outlet->for_processes;
}
