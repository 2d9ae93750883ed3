// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/session.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "names/names.h"
#include "source/apps/apps.h"
#include "source/apps/ring_file.h"
#include "source/capture_files.h"
#include "source/counters/counters.h"
#include "source/machine.h"
#include "source/module/kernel.h"
#include "source/open_chains.h"
#include "source/source.h"
#include "source/sweep.h"
#include "stages/infer_holder.h"
#include "stages/passed_time.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/*
 * Only a list shows that a wait older than the recording has ended. While there is one, a period
 * lasts a tenth of the time so far, but at least this long, and ten times as long as a listing.
 */
#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)
#define SHORT_PERIOD_RATIO 10
/* With this many bytes of records kept, the session waits for the symbols. */
#define MAX_DEFERRED_BYTES (64U << 20)

struct session {
	struct source_context context;
	struct capture_sink *filter;
	struct capture_sink *inference; /* or NULL */
	struct capture_sink *passed_time; /* or NULL */
	uint64_t started_ns; /* when all sources were recording */
	uint64_t early_end_ns; /* of the open period, or UINT64_MAX */
	uint32_t dictionary_limit; /* 0 until the present dictionary has had a period */
	bool lacks_kernel; /* the device was out of reach, so only applications are measured */

	/* The periods that have ended while naming was deferred. */
	struct capture_period *deferred;
	size_t nr_deferred;
	size_t deferred_capacity;
};

static void add_machine(struct source_context *context)
{
	context->open.period.node =
		machine_add_node(context->capture, &context->request, context->hook);
}

static void start_naming(struct source_context *context)
{
	add_machine(context);
	context->names = names_new(context->capture, context->kernel, context_node(context),
				   context->request.user_stacks);
}

static bool lists_periods(const struct source_context *context)
{
	return context_wants(context, WANT_PERIOD_WAITERS | WANT_PASSED_TIME);
}

/* A recording that overwrites its past has no start to keep. */
static bool lists_start(const struct source_context *context)
{
	return context->request.origin == FROM_MACHINE && lists_periods(context) &&
	       !context->request.overwrite;
}

static bool may_end_periods_early(const struct request *request)
{
	return !request->bounded || request->may_end_periods_early;
}

/*
 * Trouble that is under way does not wait for the symbols, as a command of our own does. But what
 * other sources give cannot be kept meanwhile, and must cover the same time as the kernel's waits.
 */
static bool starts_before_symbols(const struct source_context *context)
{
	return context->kernel && lists_start(context) &&
	       may_end_periods_early(&context->request) && !context->request.around_command &&
	       !context->found_apps && !context->request.counters;
}

static int prepare_sources(struct session *session)
{
	struct source *source;
	int err = 0;

	names_begin_symbols(session->context.names);
	for_each_source(source, &session->context, prepare)
		err = err ?: source->ops->prepare(source);
	names_await_symbols(session->context.names);
	return err;
}

static int open_machine(struct session *session)
{
	struct source_context *context = &session->context;
	const struct request *request = &context->request;
	bool follows_apps = context_wants(context, WANT_RECORDING) &&
			    (request->around_command || request_has_targets(request));
	struct kontend *device =
		device_open(request->origin == FROM_MACHINE ? DEVICE_LOAD : DEVICE_LOADED);
	int err = 0;

	if (!device && (!follows_apps || request->counters))
		return -ENODEV;
	session->lacks_kernel = !device;
	if (device)
		err = kernel_source_open(context, device);
	if (err)
		return err;

	start_naming(context);
	if (follows_apps)
		err = apps_source_open(context, session->lacks_kernel);
	if (!err && request->counters)
		err = counters_source_open(context);
	if (!err && starts_before_symbols(context))
		context->naming = NAMING_DEFERRED;
	else if (!err)
		err = prepare_sources(session);
	if (!err && session->lacks_kernel)
		message("going on without the kernel's side, for what applications record themselves");
	return err;
}

static int open_sources(struct session *session)
{
	struct source_context *context = &session->context;
	const struct request *request = &context->request;

	switch (request->origin) {
	case FROM_PROCESSES:
		start_naming(context);
		return apps_source_open_processes(context);
	case FROM_MEMORY:
		return ring_file_source_open_memory(context);
	case FROM_FILES:
		if (request->nr_paths == 1 && is_ring_file(request->paths[0]))
			return ring_file_source_open(context);
		return capture_files_source_open(context);
	default:
		return open_machine(session);
	}
}

int session_open(struct session **opened, struct capture *capture, const struct request *request)
{
	struct session *session = xcalloc(1, sizeof(*session));
	int err;

	session->context.request = *request;
	session->context.capture = capture;
	session->context.hook = KONTEND_HOOK_IDLE;
	open_period_init(&session->context.open);

	err = open_sources(session);
	if (err)
		session_close(session);
	*opened = err ? NULL : session;
	return err;
}

static void free_stages(struct session *session)
{
	infer_holder_free(session->inference);
	passed_time_free(session->passed_time);
	filter_sink_free(session->filter);
}

void session_close(struct session *session)
{
	if (!session)
		return;
	for (size_t i = session->context.nr_sources; i--;)
		session->context.sources[i]->ops->close(session->context.sources[i]);
	free_stages(session);
	names_free(session->context.names);
	open_period_destroy(&session->context.open);
	free(session->deferred);
	free(session);
}

bool session_sees_anything(const struct session *session)
{
	const struct source_context *context = &session->context;

	return !session->lacks_kernel || context->request.expects_apps || context->found_apps;
}

bool session_has_waits(const struct session *session)
{
	return session->context.has_waits;
}

struct overlaps session_overlaps(const struct session *session)
{
	return session->context.overlaps;
}

/*
 * Sources on this machine match tasks, CPUs and types themselves, and unlike the filter stage they
 * know a process's children. That leaves the names to the stage.
 */
static struct filter stage_filter(const struct request *request)
{
	struct filter filter = request->filter;

	filter.hides_sleeps = request->origin == FROM_FILES && !filter.type_mask;
	if (request->origin != FROM_FILES) {
		filter.nr_pids = 0;
		filter.nr_tids = 0;
		filter.cgroup = NULL;
		filter.has_cpus = false;
		filter.type_mask = 0;
		filter.min_wait_ns = 0;
	}
	return filter;
}

/* The filter comes last, since the other stages need the waits that it leaves out. */
static void connect_stages(struct session *session, struct capture_sink *sink)
{
	struct source_context *context = &session->context;
	const struct filter filter = stage_filter(&context->request);

	free_stages(session);
	session->filter = filter_sink_new(context->capture, &filter, sink);
	filter_sink_tally(session->filter, filter.tally);
	if (context_wants(context, WANT_PASSED_TIME) && !context->has_own_periods)
		session->passed_time = passed_time_new(context->capture, session->filter);
	context->sink = session->passed_time ?: session->filter;
	if (context->request.infer_holders && context->request.origin == FROM_MACHINE)
		session->inference = infer_holder_new(context->capture, context->sink);
	context->sink = session->inference ?: context->sink;
}

int session_set_command(struct session *session, uint32_t pid)
{
	struct source *source;

	for_each_source(source, &session->context, set_command) {
		int err = source->ops->set_command(source, pid);

		if (err)
			return err;
	}
	return 0;
}

/* Sweep as the sources need it, until @until_ns or until the driver is due. */
static int follow_until(struct session *session, uint64_t until_ns,
			const struct session_driver *driver)
{
	uint64_t check_ns = machine_now_ns() + driver->max_sleep_ns;
	bool woken;
	int err;

	if (driver->max_sleep_ns)
		until_ns = MIN(until_ns, check_ns);
	do {
		woken = sweep_await(&session->context, until_ns, driver->wake_fd);
		err = sweep_rings(&session->context, SWEEP_ROUTINE);
	} while (!err && !woken && machine_now_ns() < until_ns);
	return err;
}

static void defer_period(struct session *session)
{
	struct capture_period *period = &session->context.open.period;

	session->deferred = xgrow(session->deferred, &session->deferred_capacity,
				  session->nr_deferred + 1, sizeof(*period));
	session->deferred[session->nr_deferred++] = *period;
	*period = (struct capture_period){ .node = period->node, .start_ns = period->end_ns };
}

static int emit_period(struct session *session, enum sweep sweep)
{
	struct source_context *context = &session->context;
	struct capture_period *period = &context->open.period;
	struct source *source;
	int err = 0, sink_err;

	for_each_source(source, context, end_period)
		err = err ?: source->ops->end_period(source);
	if (session->lacks_kernel)
		period->blind |= CAPTURE_BLIND_KERNEL;
	if (!period->end_ns)
		period->end_ns = machine_now_ns();
	if (!err)
		err = sweep_rings(context, sweep);
	if (context->naming == NAMING_DEFERRED)
		defer_period(session);
	if (context->has_own_periods || context->naming == NAMING_DEFERRED)
		return err;

	open_period_settle(&context->open, context->names);
	open_chains_link(context->capture, context->open.waiters, context->open.nr_waiters);
	/* After a failure the open period may hold the only copy of statistics that were cleared. */
	sink_err = open_period_emit(&context->open, context->sink);
	/* What has gone by now may still be in the records that are kept. */
	if (context->naming == NAMING_AT_ONCE)
		names_end_period(context->names);
	return err ?: sink_err;
}

/* List the open waits, in a period that is not the last. */
static int list_waiters(struct session *session)
{
	struct source_context *context = &session->context;
	uint64_t before_ns = machine_now_ns(), now_ns, length_ns;
	struct source *source;
	int err = 0;

	for_each_source(source, context, list_waiters)
		err = err ?: source->ops->list_waiters(source, false);

	now_ns = machine_now_ns();
	length_ns = MAX((now_ns - session->started_ns) / SHORT_PERIOD_RATIO,
			(now_ns - before_ns) * SHORT_PERIOD_RATIO);
	session->early_end_ns = UINT64_MAX;
	if (context->naming != NAMING_AT_ONCE ||
	    (may_end_periods_early(&context->request) &&
	     open_period_has_older(&context->open, context->capture, session->started_ns)))
		session->early_end_ns = now_ns + MAX(length_ns, SHORTEST_PERIOD_NS);
	return err;
}

static int emit_start(struct session *session)
{
	struct source_context *context = &session->context;

	/* Applications list their waits in a sweep. */
	return list_waiters(session)			   ?:
		       sweep_rings(context, SWEEP_ROUTINE) ?:
		       open_period_emit_start(&context->open, context->sink);
}

static int start_sources(struct session *session, size_t first)
{
	struct source *source;
	int err = 0;

	while (!err && (source = next_source(&session->context, &first,
					     offsetof(struct source_ops, start))))
		err = source->ops->start(source);
	return err;
}

int session_start(struct session *session, struct capture_sink *sink)
{
	struct source_context *context = &session->context;
	int err;

	connect_stages(session, sink);
	/* This is read before any source starts, so that no event is older than its period. */
	context->open.period.start_ns = machine_now_ns();
	err = start_sources(session, 0);
	session->started_ns = machine_now_ns();
	session->early_end_ns = UINT64_MAX;
	if (err || !lists_start(context))
		return err;
	if (context->naming == NAMING_AT_ONCE)
		return emit_start(session);
	names_begin_symbols(context->names);
	return list_waiters(session);
}

/* Name and emit the start, and the periods that have been deferred. The last ends with @sweep. */
static int catch_up(struct session *session, enum sweep sweep)
{
	struct source_context *context = &session->context;
	int err;

	names_await_symbols(context->names);
	context->naming = NAMING_CATCHING_UP;
	context->open.period = session->deferred[0];
	err = list_waiters(session) ?: open_period_emit_start(&context->open, context->sink);
	for (size_t i = 0; i < session->nr_deferred && !err; i++) {
		if (i)
			context->open.period = session->deferred[i];
		err = list_waiters(session) ?:
					      emit_period(session,
					  i + 1 < session->nr_deferred ? SWEEP_DRAIN : sweep);
	}
	context->naming = NAMING_AT_ONCE;
	return err;
}

static bool is_time_to_catch_up(const struct source_context *context)
{
	return context->naming == NAMING_DEFERRED && (!names_lack_symbols(context->names) ||
						      context->deferred_bytes > MAX_DEFERRED_BYTES);
}

static bool needs_reset(const struct session *session)
{
	return session->context.request.bounded &&
	       capture_exceeds(session->context.capture,
			       session->dictionary_limit ?: SESSION_DICTIONARY_LIMIT);
}

/* The dictionary has had one period. */
static uint32_t choose_limit(const struct source_context *context)
{
	uint32_t limit = SESSION_DICTIONARY_LIMIT;

	for (int kind = 0; kind < CAPTURE_NR_KINDS && context->request.spares_resets; kind++)
		limit = MAX(limit, 2 * capture_count(context->capture, kind));
	return limit;
}

/* This is the only place that resets the dictionary. It runs between two periods. */
static void bound_dictionary(struct session *session)
{
	if (!session->dictionary_limit)
		session->dictionary_limit = choose_limit(&session->context);
	if (!needs_reset(session))
		return;
	capture_reset(session->context.capture);
	add_machine(&session->context);
	session->dictionary_limit = 0;
}

/* End a period that is not the last. */
static int next_period(struct session *session)
{
	struct source_context *context = &session->context;
	int err = lists_periods(context) ? list_waiters(session) : 0;

	/* The waits that rows count belong in the rows' period, so they cannot be held back. */
	if (!err)
		err = emit_period(session,
				  context_wants(context, WANT_STATS) ? SWEEP_DRAIN : SWEEP_PERIOD);
	if (!err && is_time_to_catch_up(context))
		err = catch_up(session, SWEEP_DRAIN) ?: start_sources(session, 1);
	if (!err && context->naming == NAMING_AT_ONCE)
		bound_dictionary(session);
	return err;
}

static int run_periods(struct session *session, struct session_driver *driver)
{
	const struct request *request = &session->context.request;
	uint64_t period_ns = request->period_ns, now_ns = machine_now_ns();
	uint64_t from_ns = session->context.naming == NAMING_AT_ONCE ? now_ns : session->started_ns;
	uint64_t end_ns = request->duration_ns ? from_ns + request->duration_ns : UINT64_MAX;
	uint64_t period_end_ns = UINT64_MAX, next_ns;

	if (period_ns)
		period_end_ns = now_ns + (request->first_period_ns ?: period_ns);
	for (;;) {
		int err = driver->check(driver);

		if (err)
			return MIN(err, 0);
		now_ns = machine_now_ns();
		if (now_ns >= end_ns)
			return 0;
		next_ns = MIN(period_end_ns, session->early_end_ns);
		if (now_ns < next_ns) {
			err = follow_until(session, MIN(next_ns, end_ns), driver);
		} else {
			/* After a stall, skip the periods that were missed. */
			if (period_ns && now_ns >= period_end_ns)
				period_end_ns +=
					((now_ns - period_end_ns) / period_ns + 1) * period_ns;
			if (!driver->paused || needs_reset(session))
				err = next_period(session);
		}
		if (err)
			return err;
	}
}

/* Every source is stopped, and the last period emitted, whichever step fails. */
static int finish(struct session *session)
{
	struct source_context *context = &session->context;
	int first_err = 0, err;

	for (size_t i = count_sources(context); i--;) {
		struct source *source = context->sources[i];

		/* This comes first: with totals=0, the module forgets open waits as it stops. */
		if (source->ops->list_waiters &&
		    context_wants(context, WANT_WAITERS | WANT_PASSED_TIME)) {
			err = source->ops->list_waiters(source, true);
			first_err = first_err ?: err;
		}
		if (source->ops->stop) {
			err = source->ops->stop(source);
			first_err = first_err ?: err;
		}
	}
	context->open.period.end_ns = machine_now_ns();
	err = emit_period(session, SWEEP_LAST);
	if (context->naming == NAMING_DEFERRED)
		err = catch_up(session, SWEEP_LAST) ?: err;
	return err ?: first_err;
}

int session_run(struct session *session, struct session_driver *driver)
{
	int err = driver ? run_periods(session, driver) : 0;

	return err ?: finish(session);
}

int session_read(struct session *session, struct capture_sink *sink)
{
	int err;

	bound_dictionary(session);
	err = session_start(session, sink);
	return err ?: session_run(session, NULL);
}

int session_read_once(struct capture *capture, const struct request *request,
		      struct capture_sink *sink)
{
	struct session *session;
	int err = session_open(&session, capture, request);

	if (!err)
		err = session_read(session, sink);
	session_close(session);
	return err;
}
