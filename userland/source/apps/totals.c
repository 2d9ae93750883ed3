// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/totals.h"

#include <string.h>

#include "source/apps/app_filter.h"

/* A NULL @sink discards what it has measured. */
static void read_timer(struct app *app, const struct shm_block *block, struct capture_sink *sink)
{
	const struct app_timer *shared = (const void *)(app->index.base + block->offset);
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_timer timer;
	struct shard_sum sum;

	if (!shm_index_sum(&app->index, APP_BLOCK_TIMER_SHARD, block->id, &sum) || app->mapping.cut)
		return;
	timer = (struct capture_timer){
		.node = context_node(app->context),
		.stats.count = sum.count,
		.stats.wait_ns = sum.total_ns,
		.stats.min_ns = sum.min_ns,
		.stats.max_ns = sum.max_ns,
		.stats.histogram = { .counts = sum.buckets, .nr = KONTEND_NR_BUCKETS },
	};
	if (!timer_log_update(&app->timers, block->id, &timer, buckets) || !sink)
		return;
	if (!app_may_name(app)) {
		app->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
		return;
	}
	timer.task = app_task(app, app->index.header.pid);
	timer.owner = capture_task(app->context->capture, timer.task)->process_comm;
	timer.name = app_name(app, block->id);
	timer.description = app_name(app, load_relaxed(shared->description));
	sink_timer(sink, &timer);
}

static void read_timers(struct app *app, struct capture_sink *sink)
{
	const struct shm_blocks *timers = &app->index.timers;
	struct intern seen = { 0 };

	/* Damaged blocks that share an id must not have its shares added up over and over. */
	for (size_t i = 0; i < timers->count; i++) {
		bool added;

		intern_get(&seen, &timers->items[i].id, sizeof(uint32_t), &added);
		if (added)
			read_timer(app, &timers->items[i], sink);
	}
	intern_clear(&seen);
}

void totals_before_sweep(struct app *app)
{
	for_each_lock_type(type, KONTEND_PROGRAM_TYPES) {
		struct shard_sum sum;

		if (shm_index_sum(&app->index, APP_BLOCK_WAIT_SHARD, type, &sum))
			app->waited[type] = (struct wait_totals){ sum.count, sum.total_ns };
	}
}

void totals_skip_history(struct app *app)
{
	totals_before_sweep(app);
	memcpy(app->accounted, app->waited, sizeof(app->accounted));
	read_timers(app, NULL);
}

void totals_count_wait(struct app *app, const struct kontend_wait_record *wait)
{
	struct wait_totals *accounted = &app->accounted[wait->key.type];

	accounted->count++;
	accounted->wait_ns += wait->wait_ns;
}

static void drop_unread_waits(struct app *app, uint32_t type)
{
	struct wait_totals *accounted = &app->accounted[type];
	const struct wait_totals *waited = &app->waited[type];
	uint32_t type_mask = app->context->request.filter.type_mask;
	uint64_t wait_ns;

	if (waited->count <= accounted->count || (type_mask && !(type_mask >> type & 1)))
		return;
	wait_ns = waited->wait_ns > accounted->wait_ns ? waited->wait_ns - accounted->wait_ns : 0;
	app_filter_add_dropped(app, type, waited->count - accounted->count, wait_ns);
	accounted->count = waited->count;
	accounted->wait_ns += wait_ns;
}

static void report_drops(struct app *app)
{
	const struct app_drops *drops = &shm_index_shared(&app->index)->drops;

	if (app->drops_reported || app->index.fault ||
	    !(load_relaxed(drops->measurements) | load_relaxed(drops->counter_changes) |
	      load_relaxed(drops->names)))
		return;
	app->drops_reported = true;
	app->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
	app_explain(app, "lacks some names or measurements", "they found no room",
		    "use fewer names, a smaller KONTEND_RING_SIZE, or larger stacks");
}

void totals_after_sweep(struct app *app)
{
	/* Unless it has lost something, what was not read is only a little ahead of our clock. */
	if (context_wants(app->context, WANT_STATS) && (app->has_lost || app_is_drained(app)))
		for_each_lock_type(type, KONTEND_PROGRAM_TYPES)
			drop_unread_waits(app, type);
	read_timers(app, &app->context->open.sink);
	report_drops(app);
}
