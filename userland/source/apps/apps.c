// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the applications' source: sweeps the memory that is followed, and merges its rings. */
#include <stdlib.h>
#include <sys/param.h>

#include "source/apps/apps_state.h"
#include "source/apps/counter_values.h"
#include "source/apps/following.h"
#include "source/apps/open_waits.h"
#include "source/apps/rings.h"
#include "source/apps/totals.h"
#include "source/apps/unseen.h"
#include "source/machine.h"
#include "source/records.h"
#include "util/alloc.h"
#include "util/units.h"

#define MAX_RINGS 16384
#define MAX_FROZEN_BYTES (256U << 20)

#define POLL_NS (5 * NS_PER_MS)
#define POLL_NS_PER_RING (10 * NS_PER_US)
#define BACKLOGGED_POLL_NS NS_PER_MS
/* How far an application's clock may be from ours. */
#define CLOCK_SLACK_NS NS_PER_SECOND

static void apps_close(struct source *source)
{
	struct apps *apps = apps_of(source);

	for (size_t i = 0; i < apps->count; i++)
		following_free_app(apps, apps->items[i]);
	listener_close(apps->listener);
	targets_destroy(&apps->targets);
	app_filter_destroy(&apps->filter);
	intern_clear(&apps->refused);
	intern_clear(&apps->followed);
	free(apps->merge.rings);
	free(apps->items);
	free(apps);
}

static void update(struct apps *apps, struct app *app)
{
	size_t before = app->nr_rings;

	app_update(app, MAX_RINGS - apps->nr_rings);
	apps->nr_rings += app->nr_rings - before;
}

/* Copy the rings, so that one sweep gets all that they hold however fast they are rewritten. */
static void freeze_rings(struct apps *apps)
{
	size_t bytes = 0;

	for (size_t i = 0; i < apps->count; i++) {
		struct app *app = apps->items[i];

		update(apps, app);
		for (size_t j = 0; j < app->nr_rings && bytes < MAX_FROZEN_BYTES; j++)
			bytes += kontend_ring_freeze(&app->rings[j]->ring);
	}
}

static int apps_start(struct source *source)
{
	struct apps *apps = apps_of(source);

	app_filter_init(&apps->filter, apps->context);
	if (apps->reads_history) {
		if (context_wants(apps->context, WANT_RECORDING))
			freeze_rings(apps);
		return 0;
	}

	apps->start_ns = machine_now_ns();
	for (size_t i = 0; i < apps->count; i++) {
		update(apps, apps->items[i]);
		app_skip_history(apps->items[i]);
	}
	return 0;
}

/* The last sweep must look for new memory. */
static int apps_stop(struct source *source)
{
	apps_of(source)->next_search_ns = 0;
	return 0;
}

/* The next sweep, which ends the period, lists them. */
static int apps_list_waiters(struct source *source, bool thorough)
{
	apps_of(source)->lists_waiters = true;
	return 0;
}

static int apps_fd(struct source *source)
{
	return listener_fd(apps_of(source)->listener);
}

static bool apps_are_backlogged(struct source *source)
{
	return apps_of(source)->backlogged;
}

/* Applications wake nobody, so their rings are polled. */
static uint64_t apps_deadline_ns(struct source *source, uint64_t now_ns)
{
	const struct apps *apps = apps_of(source);

	if (apps->backlogged)
		return now_ns + BACKLOGGED_POLL_NS;
	if (apps->count)
		return now_ns + POLL_NS + apps->nr_rings * POLL_NS_PER_RING;
	return apps->targets.count ? apps->next_search_ns : UINT64_MAX;
}

static void apps_prepare_sweep(struct source *source, enum sweep sweep)
{
	struct apps *apps = apps_of(source);
	bool ends_period = sweep != SWEEP_ROUTINE;

	apps->ends_period = ends_period;
	following_search(apps);
	if (unseen_were_met())
		apps->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
	for (size_t i = 0; i < apps->count; i++) {
		struct app *app = apps->items[i];

		if (!ends_period && !app->ended)
			continue;
		update(apps, app);
		totals_before_sweep(app);
		counter_values_before_sweep(app);
	}
}

static void begin_sweep(struct apps *apps, struct app *app)
{
	update(apps, app);
	if (!apps->reads_history) {
		app->earliest_ns = apps->start_ns - MIN(apps->start_ns, CLOCK_SLACK_NS);
		app->latest_ns = machine_now_ns() + CLOCK_SLACK_NS;
	}
	app_begin_sweep(app);
	apps->merge.rings =
		xgrow(apps->merge.rings, &apps->merge_capacity, apps->nr_rings + 1, sizeof(void *));
	for (size_t i = 0; i < app->nr_rings; i++)
		kontend_merge_add(&apps->merge, &app->rings[i]->ring);
}

static int apps_begin_sweep(struct source *source, uint64_t until_ns)
{
	struct apps *apps = apps_of(source);

	if (context_wants(apps->context, WANT_RECORDING))
		for (size_t i = 0; i < apps->count; i++)
			begin_sweep(apps, apps->items[i]);
	return 0;
}

static uint64_t apps_peek_time(struct source *source)
{
	const struct ring *ring = kontend_merge_oldest(&apps_of(source)->merge);

	return ring ? ring->front->time : NO_ITEM;
}

static struct capture_sink *sink_for(const struct apps *apps, const struct app *app)
{
	return app->only_tids ? apps->filter.listed_threads : apps->filter.all_threads;
}

static int apps_emit_next(struct source *source)
{
	struct apps *apps = apps_of(source);
	struct ring *ring = kontend_merge_oldest(&apps->merge);
	struct app_ring_reader *reader = container_of(ring, struct app_ring_reader, ring);
	int err;

	apps->newest_ns = MAX(apps->newest_ns, ring->front->time);
	err = app_emit_front(reader, sink_for(apps, reader->app));
	kontend_merge_update(&apps->merge);
	return err;
}

/* A ring file's period runs from its program's start, and any history ends at its newest record. */
static uint64_t span_history(struct apps *apps)
{
	struct capture_period *period = &apps->context->open.period;

	if (apps->count && apps->items[0]->path) {
		uint64_t start_ns = apps->items[0]->index.header.start_ns;

		period->start_ns = start_ns < MAX_TIME_NS ? start_ns : 0;
	}
	period->end_ns = MAX(period->start_ns, apps->newest_ns);
	return period->end_ns;
}

static int apps_end_sweep(struct source *source, enum sweep sweep, uint64_t reached_ns)
{
	struct apps *apps = apps_of(source);
	uint64_t time_ns = apps->reads_history ? span_history(apps) :
						 MAX(reached_ns, apps->newest_ns);
	uint64_t seen_ns = apps->ends_period ? apps->context->open.period.end_ns : time_ns;
	size_t kept = 0;
	int err = 0;

	apps->merge.count = 0;
	apps->backlogged = false;
	if (apps->ends_period)
		intern_clear(&apps->followed);
	for (size_t i = 0; i < apps->count; i++) {
		struct app *app = apps->items[i];
		struct capture_sink *filtered = sink_for(apps, app);
		bool is_over = app->ended && app_is_drained(app);

		if (apps->ends_period || is_over) {
			following_note(apps, app->pid);
			totals_after_sweep(app);
			if (!err)
				err = counter_values_after_sweep(app, time_ns, filtered);
		}
		if (apps->has_reaped || apps->lists_waiters || is_over)
			open_waits_look(app, seen_ns, apps->lists_waiters, filtered);
		err = err ?: app_end_sweep(app, time_ns, apps->filter.all_threads);
		apps->backlogged |= app->backlogged;
		if (is_over)
			following_free_app(apps, app);
		else
			apps->items[kept++] = app;
	}
	apps->count = kept;
	apps->lists_waiters = false;
	return err;
}

const struct source_ops apps_ops = {
	.start = apps_start,
	.set_command = following_set_command,
	.stop = apps_stop,
	.close = apps_close,
	.follows = following_includes,
	.fd = apps_fd,
	.deadline_ns = apps_deadline_ns,
	.is_backlogged = apps_are_backlogged,
	.list_waiters = apps_list_waiters,
	.prepare_sweep = apps_prepare_sweep,
	.begin_sweep = apps_begin_sweep,
	.peek_time = apps_peek_time,
	.emit_next = apps_emit_next,
	.end_sweep = apps_end_sweep,
};
