// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/app_filter.h"

#include "stages/filter.h"
#include "util/alloc.h"

static struct source_context *context_of(struct capture_sink *sink)
{
	return container_of(sink, struct app_filter, last)->context;
}

static int take_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct source_context *context = context_of(sink);

	if (context_wants(context, WANT_STATS))
		sink_wait(&context->open.sink, wait);
	return context_wants(context, WANT_WAITS) ? sink_wait(sink->next, wait) : 0;
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	return context_wants(context_of(sink), WANT_EVENTS) ? sink_loss(sink->next, loss) : 0;
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	return sink_waiter(&context_of(sink)->open.sink, waiter);
}

void app_filter_init(struct app_filter *filter, struct source_context *context)
{
	struct filter match = context->request.filter;

	filter->context = context;
	filter->last = (struct capture_sink){
		.next = context->sink,
		.wait = take_wait,
		.loss = take_loss,
		.waiter = take_waiter,
	};

	/* The pids have chosen which processes are read, and the session matches the names. */
	match.nr_pids = 0;
	match.nr_locks = 0;
	match.nr_callers = 0;
	filter->listed_threads = filter_sink_new(context->capture, &match, &filter->last);
	match.nr_tids = 0;
	filter->all_threads = filter_sink_new(context->capture, &match, &filter->last);
}

void app_filter_destroy(struct app_filter *filter)
{
	filter_sink_free(filter->all_threads);
	filter_sink_free(filter->listed_threads);
}

void app_filter_add_dropped(const struct app *app, uint32_t type, uint64_t count, uint64_t wait_ns)
{
	const struct filter *filter = &app->context->request.filter;
	struct capture_period *period = &app->context->open.period;

	/* Only their process and their type are known. */
	if (app->only_tids || filter->cgroup || filter->has_cpus || filter->min_wait_ns) {
		period->undecided_count += count;
		period->undecided_wait_ns += wait_ns;
		return;
	}
	period->dropped_count += count;
	period->dropped_wait_ns += wait_ns;
	period->dropped_spin_ns += lock_type_in(type, KONTEND_SPINNING_TYPES) ? wait_ns : 0;
}
