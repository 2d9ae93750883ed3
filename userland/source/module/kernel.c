// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/lock_types.h"
#include "capture/spin_watch.h"
#include "names/locks.h"
#include "names/names.h"
#include "ring/reader.h"
#include "source/machine.h"
#include "source/module/annotations.h"
#include "source/module/backlog.h"
#include "source/module/blame.h"
#include "source/module/config.h"
#include "source/module/open_holders.h"
#include "source/module/shim_waits.h"
#include "source/module/stack_samples.h"
#include "source/module/teaching.h"
#include "source/module/thread_times.h"
#include "source/module/untimed.h"
#include "source/records.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* How often the kernel's tables are emptied: the more often, the fewer rows they must hold. */
#define FIRST_COLLECT_NS (50 * NS_PER_MS)
#define MIN_COLLECT_NS (5 * NS_PER_MS)
#define MAX_COLLECT_NS (250 * NS_PER_MS)
/* A few events in a ring wake nobody, so the rings are also read this often. */
#define EVENT_POLL_NS (100 * NS_PER_MS)
/* Modules come and go even while there are no events, so names are refreshed this often. */
#define REFRESH_NS (50 * NS_PER_MS)

struct kernel {
	struct source source;
	struct source_context *context;
	struct kontend *device;
	struct kernel_layout layout;
	struct annotations *annotations;
	struct stack_samples *samples;
	struct blames *blames;
	bool has_recorder; /* one of its own, and not the resident one */
	uint64_t collect_interval_ns;
	uint64_t next_collect_ns;
	bool overflowed; /* the last read found rows that a full table had folded */
	uint64_t next_refresh_ns;
	bool has_sleeps; /* the module knows them, and any resident recorder takes them */
	struct untimed untimed;
	struct open_holders open_holders;
	bool finds_holders; /* lists of waiters say where their holders are */
	bool searches; /* this list of waiters looks at all sleeping threads */
	uint64_t missed; /* without statistics, the recorder's count at the last period's end */

	struct kontend_reader *reader; /* NULL without events */
	uint64_t until_ns; /* of this sweep */
	const struct kontend_record *next; /* NULL when the sweep has ended */

	/* While naming is deferred, each of these gets one batch in a period. */
	struct backlog waiters;
	struct backlog rows;
	struct backlog events;
};

static struct kernel *kernel_of(struct source *source)
{
	return container_of(source, struct kernel, source);
}

static bool keeps_stats(const struct kernel *kernel)
{
	return kernel->has_recorder && context_wants(kernel->context, WANT_STATS);
}

static bool is_resident(const struct kernel *kernel)
{
	return kernel->context->request.origin == FROM_RESIDENT;
}

static bool defers(const struct kernel *kernel)
{
	return kernel->context->naming == NAMING_DEFERRED;
}

static bool catches_up(const struct kernel *kernel)
{
	return kernel->context->naming == NAMING_CATCHING_UP;
}

static int defer(struct kernel *kernel, struct backlog *backlog,
		 const struct kontend_record *record)
{
	backlog_add(backlog, record);
	kernel->context->deferred_bytes += record->size;
	return 0;
}

static bool wants_type(const struct kernel *kernel, unsigned int type)
{
	return lock_type_in(type, request_types(&kernel->context->request));
}

/* The module's @blind bits, as they bear on this request. */
static uint32_t own_blindness(const struct kernel *kernel, uint32_t blind)
{
	if (!request_needs_sleeps(&kernel->context->request))
		return blind & ~KONTEND_BLIND_SLEEPS;
	return kernel->has_sleeps ? blind : blind | KONTEND_BLIND_SLEEPS;
}

static struct seen_object record_object(const struct kontend_record *record)
{
	bool is_row = record->type == KONTEND_RECORD_ROW || record->type == KONTEND_RECORD_HOLD;
	const struct kontend_row_record *row = (const void *)record;

	return (struct seen_object){
		.id = kontend_record_object(record),
		.waited_ns = is_row ? row->wait_ns : record_waited_ns(record),
	};
}

/*
 * Returns 0 for a wait that the shim reports, and for one whose stack sample shows that it is of a
 * type that is not wanted.
 */
static uint32_t site_of(struct kernel *kernel, const struct kontend_record *record,
			const struct kontend_key *key, const struct kontend_stack *stack)
{
	struct source_context *context = kernel->context;
	struct wait_place place = { record, key, stack };
	const struct kontend_blame *blame = kontend_record_blame(record, stack);
	struct unsampled_place copy;
	uint32_t site;

	if ((record->flags & KONTEND_FLAG_SAMPLED) && is_resident(kernel) &&
	    record->type != KONTEND_RECORD_WAITER) {
		forget_sample(&place, &copy);
		if (key->type == KONTEND_LOCK_SLEEP)
			context->open.period.blind |= CAPTURE_BLIND_UNTAUGHT;
	}
	if (kernel->has_sleeps)
		stack_samples_complete(kernel->samples, &place);
	if (!wants_type(kernel, place.key->type) || shim_waits_include(context, &place))
		return 0;
	site = names_object_site(context->names, place.record, place.key, place.stack,
				 record_waited_ns(record), record_object(record));
	return blame ? blames_apply(kernel->blames, site, place.key, blame) : site;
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
	err = teach_from_queue(kernel->device, kernel->samples, &overflowed);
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
	kernel->collect_interval_ns = FIRST_COLLECT_NS;
	kernel->next_collect_ns = machine_now_ns() + FIRST_COLLECT_NS;
	return device_explain(kontend_enable(kernel->device), "start recording");
}

static int kernel_stop(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	if (!kernel->has_recorder)
		return 0;
	return device_explain(kontend_disable(kernel->device), "stop recording");
}

static void kernel_close(struct source *source)
{
	struct kernel *kernel = kernel_of(source);

	annotations_free(kernel->annotations);
	blames_free(kernel->blames);
	stack_samples_free(kernel->samples);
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

/* The last flush already gave the time of the waits that were open then. */
static void leave_out_earlier(struct stats *stats, const struct kontend_row_record *row)
{
	uint64_t ns = row->stack.offset > offsetof(struct kontend_row_record, earlier_ns) ?
			      MIN(row->earlier_ns, stats->wait_ns) :
			      0;

	stats->wait_ns -= ns;
	stats->spin_ns = MIN(stats->spin_ns, stats->wait_ns);
	stats->outside_ns += ns;
}

/* @row is named as the wait that it was made from, of which only the lock is wanted. */
static int take_hold(struct source_context *context, const struct capture_row *row)
{
	struct capture_site site = *capture_site(context->capture, row->site);
	struct capture_hold hold = { .stats = row->stats };

	if (site.type == KONTEND_LOCK_SLEEP)
		return 0;
	/* A later --wrapper can rename such a lock, by its stack. */
	if (!lock_type_in(site.type, KONTEND_APPLICATION_TYPES) ||
	    capture_lock(context->capture, site.lock)->named_by != NAMED_BY_CALLER)
		site.stack = 0;
	site.node = context_node(context);
	site.waiter = 0;
	site.context = KONTEND_CONTEXT_TASK;
	hold.site = capture_add_site(context->capture, &site);
	hold.stats.spin_ns = 0;
	return sink_hold(&context->open.sink, &hold);
}

static int take_row(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct kernel *kernel = data;
	struct source_context *context = kernel->context;
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_row named;
	const uint32_t *counts;

	if (record->type != KONTEND_RECORD_ROW && record->type != KONTEND_RECORD_HOLD)
		return 0;
	if (record->flags & KONTEND_FLAG_FOLDED)
		kernel->overflowed = true;
	if (defers(kernel))
		return defer(kernel, &kernel->rows, record);
	counts = (const void *)((const char *)row + row->buckets_offset);
	named = (struct capture_row){
		.site = row->nr_buckets ? site_of(kernel, record, &row->key, &row->stack) : 0,
		.cpu = record->cpu,
		.stats.count = row->count,
		.stats.failed = row->failed,
		.stats.wait_ns = row->wait_ns,
		.stats.spin_ns = row->spin_ns,
		.stats.min_ns = row->min_ns,
		.stats.max_ns = row->max_ns,
		.stats.histogram =
			histogram_from_u32(buckets, counts, row->first_bucket, row->nr_buckets),
	};
	/* Dropped holds have neither buckets nor a site. */
	if (!named.site && row->nr_buckets)
		return 0;
	if (record->type == KONTEND_RECORD_HOLD)
		return take_hold(context, &named);
	if (!kernel->has_recorder)
		leave_out_earlier(&named.stats, row);
	else if (row->failed == row->count)
		named.site = open_holders_recall(&kernel->open_holders, named.site, row->max_ns);
	return sink_row(&context->open.sink, &named);
}

static int read_stats(struct kernel *kernel, struct kontend_read_stats *stats)
{
	struct capture_period *period = &kernel->context->open.period;
	int err;

	names_refresh(kernel->context->names);
	kernel->overflowed = false;
	err = kontend_read_stats(kernel->device, stats, take_row, kernel);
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
		return backlog_replay(&kernel->rows, take_row, kernel);
	err = thread_times_collect(kernel->context, kernel->device);
	if (!err)
		err = keeps_stats(kernel) ? collect_stats(kernel) : collect_state(kernel);
	if (defers(kernel))
		backlog_end_batch(&kernel->rows);
	suspect_untimed(kernel);
	return err;
}

static int add_waiter(struct kernel *kernel, const struct kontend_record *record)
{
	const struct kontend_waiter_record *raw = (const void *)record;
	struct source_context *context = kernel->context;
	struct capture_waiter waiter;
	uint32_t site = 0;

	/* Without a search, this is a timed wait that ended while it was being looked at. */
	if ((record->flags & KONTEND_FLAG_UNTIMED) && !kernel->searches)
		return 0;
	if (record->type == KONTEND_RECORD_WAITER)
		site = site_of(kernel, record, &raw->key, &raw->stack);
	if (!site && record->type != KONTEND_RECORD_SLEEPER)
		return 0;
	/* Only its stack tells a sleeper's type, so the kernel could not filter by it. */
	if (!names_waiter(context->names, raw, site, &waiter) ||
	    !wants_type(kernel, capture_site(context->capture, waiter.site)->type))
		return 0;
	open_holders_place(&kernel->open_holders, &raw->key, &waiter);
	if (record->type == KONTEND_RECORD_SLEEPER || (record->flags & KONTEND_FLAG_UNTIMED))
		untimed_add(&kernel->untimed, &waiter);
	return sink_waiter(&context->open.sink, &waiter);
}

static int take_waiter(const struct kontend_record *record, void *data)
{
	bool is_holder = record->type == KONTEND_RECORD_HOLDER_STACK;
	struct kernel *kernel = data;
	int err;

	if (record->type == KONTEND_RECORD_STACK_SAMPLE)
		return stack_samples_add(kernel->samples, record);
	if (defers(kernel))
		return defer(kernel, &kernel->waiters, record);
	err = is_holder ? 0 : add_waiter(kernel, record);
	open_holders_expect(&kernel->open_holders, is_holder ? record : NULL);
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
	err = catches_up(kernel) ? backlog_replay(&kernel->waiters, take_waiter, kernel) :
				   kontend_read_waiters(kernel->device, flags, take_waiter, kernel);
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

static int emit_record(struct kernel *kernel, const struct kontend_record *record)
{
	const struct source_context *context = kernel->context;
	struct capture_sink *sink = context->sink;

	if (record->type == KONTEND_RECORD_WAIT && sink_taking(sink, wait)) {
		const struct kontend_wait_record *raw = (const void *)record;
		struct capture_wait wait =
			wait_of_record(raw, site_of(kernel, record, &raw->key, &raw->stack));

		if (wait.result && kernel->has_recorder)
			wait.site =
				open_holders_recall(&kernel->open_holders, wait.site, wait.wait_ns);
		return wait.site ? sink_wait(sink, &wait) : 0;
	}
	if (record->type == KONTEND_RECORD_LOSS) {
		const struct capture_loss loss =
			loss_of_record((const void *)record, context_node(context));

		return sink_loss(sink, &loss);
	}
	if (record_is_annotation(record))
		return annotations_emit(kernel->annotations, record, sink);
	return 0;
}

static int kernel_emit_next(struct source *source)
{
	struct kernel *kernel = kernel_of(source);
	int err = defers(kernel) ? defer(kernel, &kernel->events, kernel->next) :
				   emit_record(kernel, kernel->next);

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

static const struct source_ops kernel_ops = {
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

static int get_cache(const struct kernel_layout *layout, struct kontend_cache *cache)
{
	return kontend_get_cache(container_of(layout, struct kernel, layout)->device, cache);
}

static int get_region(const struct kernel_layout *layout, struct kontend_region *region)
{
	return kontend_get_region(container_of(layout, struct kernel, layout)->device, region);
}

static int get_file(const struct kernel_layout *layout, struct kontend_file *file)
{
	return kontend_get_file(container_of(layout, struct kernel, layout)->device, file);
}

static int get_object(const struct kernel_layout *layout, struct kontend_object *object)
{
	return kontend_get_object(container_of(layout, struct kernel, layout)->device, object);
}

/* With totals=0 nothing is hooked until a recorder runs, so run one for a moment. */
static uint32_t find_hook(struct kontend *device)
{
	const struct kontend_config brief = {
		.size = sizeof(brief),
		.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_NO_STACKS,
		.table_bytes = KONTEND_MIN_TABLE_BYTES,
	};
	struct kontend_info info = { .size = sizeof(info) };
	struct kontend *other;

	if (kontend_get_info(device, &info) || info.hook != KONTEND_HOOK_IDLE ||
	    kontend_open(&other))
		return info.hook;
	if (!kontend_configure(other, &brief) && !kontend_enable(other))
		kontend_get_info(other, &info);
	kontend_close(other);
	return info.hook;
}

static int open_recorder(struct kernel *kernel)
{
	struct request *request = &kernel->context->request;
	struct kontend_config config;
	int err;

	if (!kernel->has_sleeps)
		request->wants &= ~WANT_THREAD_TIMES;
	config = config_of_request(request);
	if (!kernel->has_sleeps)
		config_leave_out_sleeps(&config);
	if (!device_has_blame(kernel->device))
		config.flags &= ~KONTEND_CONFIG_BLAME;
	err = device_explain_config(kontend_configure(kernel->device, &config));
	kernel->has_recorder = true;
	kernel->context->has_waits = context_wants(kernel->context, WANT_WAITS);
	if (err || !context_wants(kernel->context, WANT_EVENTS))
		return err;
	return device_explain(kontend_reader_open(kernel->device, &kernel->reader),
			      "map the rings");
}

/* Copy what the resident recorder's rings hold now, since it goes on writing over them. */
static int freeze_rings(struct kernel *kernel)
{
	int err = kontend_reader_open(kernel->device, &kernel->reader);

	if (err == -ENODATA)
		message("the resident recorder keeps no events; run 'kontend disable' and 'kontend flush', then 'kontend enable --ring-size 1M'");
	else if (err == -EXDEV)
		message("the resident recorder's events can be read only from the initial pid namespace; run this there");
	else if (err)
		device_explain(err, "map the rings");
	else
		kontend_reader_freeze(kernel->reader);
	return err;
}

static int attach_resident(struct kernel *kernel)
{
	struct source_context *context = kernel->context;
	struct kontend_config config = { .size = sizeof(config) };
	int err = kontend_resident_attach(kernel->device);
	struct request resident;

	if (!err)
		err = kontend_get_config(kernel->device, &config);
	if (err == -ENOENT) {
		message("the resident recorder has not been enabled; run 'kontend enable' first");
		return err;
	}
	if (err)
		return device_explain(err, "attach to the resident recorder");

	/* What was asked when it was enabled decides what its data covers. */
	resident = request_of_config(&config);
	context->request.filter = resident.filter;
	if (!(config.flags & KONTEND_CONFIG_SLEEPS))
		context->request.filter.type_mask = (config.type_mask ?: KONTEND_DEFAULT_TYPES) &
						    KONTEND_TRACED_TYPES;
	context->request.user_stacks = resident.user_stacks;
	context->has_waits = resident.wants & WANT_WAITS;
	kernel->has_sleeps = config.flags & KONTEND_CONFIG_SLEEPS;
	return context_wants(context, WANT_EVENTS) ? freeze_rings(kernel) : 0;
}

int kernel_source_open(struct source_context *context, struct kontend *device)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	int err = 0;

	source_add(context, &kernel->source, &kernel_ops);
	kernel->context = context;
	kernel->device = device;
	kernel->layout = (struct kernel_layout){ get_cache, get_region, get_file, get_object };
	kernel->annotations = annotations_new(context, device);
	kernel->samples = stack_samples_new(context, device);
	kernel->blames = blames_new(context, device, kernel->samples);
	kernel->open_holders =
		(struct open_holders){ .context = context, .blames = kernel->blames };
	kernel->finds_holders = device_has_blame(device) &&
				!(context->request.merges & MERGE_HOLDERS);
	kernel->has_sleeps =
		device_has_sleeps(device, context->request.origin == FROM_MACHINE &&
						  request_needs_sleeps(&context->request));

	if (context->request.origin == FROM_RESIDENT)
		err = attach_resident(kernel);
	else if (context_wants(context, WANT_RECORDING))
		err = open_recorder(kernel);
	if (err)
		return err;

	/* The kernel's symbols and types are megabytes, and counters and timers need none. */
	if (context_wants(context, WANT_RECORDING | WANT_WAITERS))
		context->kernel = &kernel->layout;
	context->hook = find_hook(device);
	return 0;
}
