// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the module's source: when its tables, open waits and rings are read. */
#include <stdlib.h>
#include <sys/param.h>

#include "capture/spin_watch.h"
#include "names/names.h"
#include "ring/reader.h"
#include "source/machine.h"
#include "source/module/config.h"
#include "source/module/device.h"
#include "source/module/kernel_records.h"
#include "source/module/kernel_state.h"
#include "source/module/teaching.h"
#include "source/module/thread_times.h"
#include "util/alloc.h"
#include "util/units.h"

/* How often the kernel's tables are emptied: the more often, the fewer rows they must hold. */
#define FIRST_COLLECT_NS (50 * NS_PER_MS)
#define MIN_COLLECT_NS (5 * NS_PER_MS)
#define MAX_COLLECT_NS (250 * NS_PER_MS)
/* A few events in a ring wake nobody, so the rings are also read this often. */
#define EVENT_POLL_NS (100 * NS_PER_MS)
/* Modules come and go even while there are no events, so names are refreshed this often. */
#define REFRESH_NS (50 * NS_PER_MS)

static struct kernel *kernel_of(struct source *source)
{
	return container_of(source, struct kernel, source);
}

static bool keeps_stats(const struct kernel *kernel)
{
	return kernel->has_recorder && context_wants(kernel->context, WANT_STATS);
}

static bool catches_up(const struct kernel *kernel)
{
	return kernel->context->naming == NAMING_CATCHING_UP;
}

/* The module's @blind bits, as they bear on this request. */
static uint32_t own_blindness(const struct kernel *kernel, uint32_t blind)
{
	if (!request_needs_sleeps(&kernel->context->request))
		return blind & ~KONTEND_BLIND_SLEEPS;
	return kernel->has_sleeps ? blind : blind | KONTEND_BLIND_SLEEPS;
}

static bool needs_rules(const struct kernel *kernel)
{
	return kernel->has_sleeps &&
	       (request_types(&kernel->context->request) & KONTEND_APPLICATION_TYPES);
}

/* A session that starts at once teaches from its first list of waiters instead. */
static int kernel_prepare(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	if (!kernel->has_recorder || !needs_rules(kernel) ||
	    !context_wants(kernel->context, WANT_STATS | WANT_WAITS))
		return 0;
	return teach_from_sleepers(kernel->device, kernel->samples);
}

static int teach_resident(struct kernel *kernel)
{
	struct source_context *context = kernel->context;
	bool overflowed;
	int err;

	names_refresh(context->names);
	err = teach_from_queue(kernel->samples, &overflowed);
	if (overflowed && context_wants(context, WANT_STATS))
		context->open.period.blind |= CAPTURE_BLIND_UNTAUGHT;
	return err;
}

/* A wait that the module missed is found only by a search. So is any, if it has no hook. */
static void suspect_untimed(struct kernel *kernel)
{
	const struct capture_period *period = &kernel->context->open.period;

	if (period->missed || (kernel->has_sleeps && (period->blind & KONTEND_BLIND_SLEEPS)))
		untimed_suspect(&kernel->untimed, kernel->context->request.filter.min_wait_ns);
}

static int kernel_start(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	if (!kernel->has_recorder)
		return is_resident(kernel) && needs_rules(kernel) ? teach_resident(kernel) : 0;
	if (context_wants(kernel->context, WANT_TIMERS)) {
		int err = annotations_emit_timers(kernel->annotations, NULL);

		if (err)
			return err;
	}
	untimed_suspect(&kernel->untimed, kernel->context->request.filter.min_wait_ns);
	spool_enable(kernel->spool, keeps_stats(kernel));
	kernel->collect_interval_ns = FIRST_COLLECT_NS;
	kernel->next_collect_ns = machine_now_ns() + FIRST_COLLECT_NS;
	return device_explain(kontend_enable(kernel->device), "start recording");
}

static int kernel_stop(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	if (!kernel->has_recorder)
		return 0;
	spool_leave_rows(kernel->spool);
	return device_explain(kontend_disable(kernel->device), "stop recording");
}

static void kernel_close(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	annotations_free(kernel->annotations);
	blames_free(kernel->blames);
	stack_samples_free(kernel->samples);
	spool_free(kernel->spool);
	open_holders_destroy(&kernel->open_holders);
	untimed_destroy(&kernel->untimed);
	backlog_clear(&kernel->waiters);
	backlog_clear(&kernel->rows);
	backlog_clear(&kernel->events);
	kontend_reader_close(kernel->reader);
	device_close(kernel->device);
	free(kernel);
}

static int kernel_fd(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	return kernel->has_recorder ? kontend_fd(kernel->device) : -1;
}

static uint64_t kernel_deadline_ns(struct source *source, uint64_t now_ns)
{
	struct kernel *kernel = kernel_of(source);
	uint64_t deadline_ns = kernel->reader ? now_ns + EVENT_POLL_NS : UINT64_MAX;

	return keeps_stats(kernel) ? MIN(deadline_ns, kernel->next_collect_ns) : deadline_ns;
}

static bool kernel_is_backlogged(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	return kernel->reader && kernel->reader->backlogged;
}

static int read_stats(struct kernel *kernel, struct kontend_read_stats *stats)
{
	struct capture_period *period = &kernel->context->open.period;
	int err;

	names_refresh(kernel->context->names);
	kernel->overflowed = false;
	err = spool_read_stats(kernel->spool, stats, kernel_take_row, kernel);
	period->dropped_count += stats->dropped_count;
	period->dropped_wait_ns += stats->dropped_wait_ns;
	period->dropped_spin_ns += stats->dropped_spin_ns;
	period->missed += stats->missed;
	spin_watch_add(&period->spin_watch, stats->spin_watch);
	period->blind |= own_blindness(kernel, stats->blind);
	return device_explain(err, "read the statistics");
}

/* Empty the tables, and do so sooner the next time if they overflowed. */
static int collect_stats(struct kernel *kernel)
{
	struct kontend_read_stats stats = { .size = sizeof(stats), .flags = KONTEND_STATS_CLEAR };
	uint64_t interval = kernel->collect_interval_ns;
	int err = read_stats(kernel, &stats);

	interval = kernel->overflowed || stats.dropped_count ? interval / 4 :
							       interval + interval / 8;
	kernel->collect_interval_ns = MIN(MAX(interval, MIN_COLLECT_NS), MAX_COLLECT_NS);
	kernel->next_collect_ns = machine_now_ns() + kernel->collect_interval_ns;
	return err;
}

/* Without statistics, the state tells what the events leave out. */
static int collect_state(struct kernel *kernel)
{
	struct capture_period *period = &kernel->context->open.period;
	struct kontend_state state = { .size = sizeof(state) };
	int err = kontend_get_state(kernel->device, &state);

	if (err)
		return device_explain(err, "read the recorder's state");
	period->blind |= own_blindness(kernel, state.blind);
	period->missed += state.missed - kernel->missed;
	kernel->missed = state.missed;
	return 0;
}

/* The period is the time since the resident recorder's statistics were last cleared. */
static int collect_resident(struct kernel *kernel)
{
	struct capture_period *period = &kernel->context->open.period;
	struct kontend_read_stats stats = {
		.size = sizeof(stats),
		.flags = kernel->context->request.clear ? KONTEND_STATS_CLEAR : 0,
	};
	int err = read_stats(kernel, &stats);

	period->start_ns = period->end_ns - MIN(stats.duration_ns, period->end_ns);
	return err;
}

static int kernel_end_period(struct source *source)
{
	struct kernel *kernel = kernel_of(source);
	int err;

	if (!kernel->has_recorder)
		return context_wants(kernel->context, WANT_STATS) ? collect_resident(kernel) : 0;
	if (catches_up(kernel))
		return backlog_replay(&kernel->rows, kernel_take_row, kernel);
	err = thread_times_collect(kernel->context, kernel->device);
	if (!err)
		err = keeps_stats(kernel) ? collect_stats(kernel) : collect_state(kernel);
	if (defers(kernel))
		backlog_end_batch(&kernel->rows);
	suspect_untimed(kernel);
	return err;
}

static int kernel_list_waiters(struct source *source, bool thorough)
{
	struct kernel *kernel = kernel_of(source);
	uint32_t flags = kernel->has_sleeps ? KONTEND_WAITERS_SLEEPS : 0;
	int err;

	suspect_untimed(kernel);
	/* Without names, nothing tells whether the last search found a wait. */
	kernel->searches = thorough || kernel->context->naming != NAMING_AT_ONCE ||
			   untimed_search_is_due(&kernel->untimed);
	names_refresh(kernel->context->names);
	if (kernel->finds_holders)
		flags |= KONTEND_WAITERS_HOLDERS;
	if (kernel->searches)
		flags |= KONTEND_WAITERS_SLEEPERS;
	if (kernel->searches && !defers(kernel))
		untimed_begin_search(&kernel->untimed);
	err = catches_up(kernel) ?
		      backlog_replay(&kernel->waiters, kernel_take_waiter, kernel) :
		      kontend_read_waiters(kernel->device, flags, kernel_take_waiter, kernel);
	if (defers(kernel))
		backlog_end_batch(&kernel->waiters);
	else if (kernel->searches)
		untimed_end_search(&kernel->untimed);
	return device_explain(err, "list the open waits");
}

static int read_next(struct kernel *kernel)
{
	int found;

	if (catches_up(kernel)) {
		kernel->next = backlog_next(&kernel->events);
		return 0;
	}
	found = kontend_reader_next_until(kernel->reader, kernel->until_ns, &kernel->next);
	if (found > 0)
		return 0;
	kernel->next = NULL;
	return device_explain(found, "read the rings");
}

static int kernel_begin_sweep(struct source *source, uint64_t until_ns)
{
	struct kernel *kernel = kernel_of(source);
	uint64_t now_ns;
	int err;

	err = kernel->has_recorder && kernel->has_sleeps ? stack_samples_read(kernel->samples) : 0;
	if (err || !kernel->reader)
		return err;
	kernel->until_ns = until_ns;
	err = read_next(kernel);

	now_ns = machine_now_ns();
	if (kernel->next || now_ns >= kernel->next_refresh_ns) {
		names_refresh(kernel->context->names);
		kernel->next_refresh_ns = now_ns + REFRESH_NS;
	}
	return err;
}

static uint64_t kernel_peek_time(struct source *source)
{
	const struct kontend_record *next = kernel_of(source)->next;

	return next ? next->time : NO_ITEM;
}

static int kernel_emit_next(struct source *source)
{
	struct kernel *kernel = kernel_of(source);
	int err = kernel_take_event(kernel, kernel->next);

	return err ?: read_next(kernel);
}

/* Timers are not kept for each period that is deferred, but none may run past the last. */
static bool reads_timers(const struct kernel *kernel, enum sweep sweep)
{
	if (sweep == SWEEP_ROUTINE || catches_up(kernel) || (defers(kernel) && sweep != SWEEP_LAST))
		return false;
	return context_wants(kernel->context, WANT_TIMERS);
}

static int kernel_end_sweep(struct source *source, enum sweep sweep, uint64_t time_ns)
{
	struct kernel *kernel = kernel_of(source);
	struct source_context *context = kernel->context;

	if (sweep != SWEEP_ROUTINE && defers(kernel))
		backlog_end_batch(&kernel->events);
	if (reads_timers(kernel, sweep))
		return annotations_emit_timers(kernel->annotations, &context->open.sink);
	if (sweep == SWEEP_ROUTINE && keeps_stats(kernel) &&
	    machine_now_ns() >= kernel->next_collect_ns)
		return collect_stats(kernel);
	return 0;
}

const struct source_ops kernel_ops = {
	.prepare = kernel_prepare,
	.start = kernel_start,
	.stop = kernel_stop,
	.close = kernel_close,
	.fd = kernel_fd,
	.deadline_ns = kernel_deadline_ns,
	.is_backlogged = kernel_is_backlogged,
	.list_waiters = kernel_list_waiters,
	.end_period = kernel_end_period,
	.begin_sweep = kernel_begin_sweep,
	.peek_time = kernel_peek_time,
	.emit_next = kernel_emit_next,
	.end_sweep = kernel_end_sweep,
	.ends_own_sweep = true,
};
