// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/live.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "ring/reader.h"
#include "source/apps/apps.h"
#include "source/apps/targets.h"
#include "source/counters/counters.h"
#include "source/module/kernel.h"
#include "source/machine.h"
#include "names/names.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* Modules come and go whether or not there are events. */
#define REFRESH_NS (50 * NS_PER_MS)
#define COUNTERS_POLL_NS (100 * NS_PER_MS)

struct live {
	struct live_context context;
	struct kernel kernel;
	struct apps *apps;
	struct counters *counters; /* or NULL */
	const char *node_name;
	bool instrumented; /* applications and modules' timers are wanted */
	bool expects_apps;
	uint64_t next_refresh_ns;
};

/* How much a pass over the rings takes. */
enum pass {
	PASS_HOLD_BACK, /* all that nothing can still come before */
	PASS_PERIOD, /* as that, and the period is ending */
	PASS_DRAIN, /* likewise, but all up to now */
	PASS_LAST, /* everything */
};

/* A recorder that is only there for the counters' sake needs none of the kernel's names. */
static bool records_nothing(const struct live *live)
{
	return context_wants(&live->context, KONTEND_CONFIG_NO_WAITS) &&
	       !context_wants(&live->context, KONTEND_CONFIG_STATS | KONTEND_CONFIG_ANNOTATIONS);
}

static uint32_t set_capture(struct live *live, struct capture *capture)
{
	struct live_context *context = &live->context;

	context->capture = capture;
	context->pending.period.node =
		machine_add_node(capture, live->kernel.device, &context->config, live->node_name);
	return context_node(context);
}

static void start_naming(struct live *live, struct capture *capture)
{
	struct kontend *device = records_nothing(live) ? NULL : live->kernel.device;
	struct live_context *context = &live->context;
	uint32_t node = set_capture(live, capture);

	context->names = names_new(capture, device, node, context->config.user_stack_depth);
	live->apps = apps_new(context);
	counters_renew(live->counters, capture, context->names, node);
}

void live_renew(struct live *live, struct capture *capture)
{
	struct live_context *context = &live->context;
	struct names *old_names = context->names;
	uint32_t node = set_capture(live, capture);

	context->names = names_succeed(old_names, capture, node);
	apps_renew(live->apps);
	counters_renew(live->counters, capture, context->names, node);
	/* Last, since the applications held its files until now. */
	names_free(old_names);
}

static struct live *live_new(void)
{
	struct live *live = xcalloc(1, sizeof(*live));

	pending_init(&live->context.pending);
	return live;
}

static struct live *finish_opening(struct live *live, struct capture *capture, int err)
{
	if (err) {
		live_close(live);
		return NULL;
	}
	start_naming(live, capture);
	return live;
}

static bool has_targets(const struct kontend_config *config)
{
	return config->nr_pids || config->nr_tids;
}

/* False, after a message, if there is nothing at all to measure. */
static bool find_applications(struct live *live, const struct live_request *request)
{
	const struct kontend_config *config = &live->context.config;

	/* With both, the filters leave the command out. */
	if (!has_targets(config)) {
		if (request->around_command)
			apps_follow_commands(live->apps);
		return true;
	}
	apps_follow_targets(live->apps);
	apps_search_harder(live->apps);
	if (live->kernel.device || apps_found_any(live->apps))
		return true;
	targets_explain_missing(config->nr_pids ? config->pids[0] : config->tids[0]);
	return false;
}

static int open_kernel(struct live *live, const struct live_request *request)
{
	const struct kontend_config *config = &live->context.config;
	bool has_apps = request->instrumented && (request->around_command || has_targets(config));
	int err;

	if (!kernel_open(&live->kernel, &live->context, DEVICE_LOAD))
		return has_apps && !request->counters ? 0 : -ENODEV;
	err = request->config ? kernel_configure(&live->kernel) : 0;
	if (err || !request->counters)
		return err;
	live->counters = counters_open(request->counters, config);
	return live->counters ? 0 : -ENODEV;
}

struct live *live_open_request(struct capture *capture, const struct live_request *request)
{
	struct live *live = live_new();

	live->node_name = request->node_name;
	live->instrumented = request->instrumented;
	live->expects_apps = request->expects_apps;
	live->context.cgroup = request->cgroup;
	if (request->config)
		live->context.config = *request->config;
	live = finish_opening(live, capture, open_kernel(live, request));
	if (live && live->instrumented && !find_applications(live, request)) {
		live_close(live);
		return NULL;
	}
	if (live && !live->kernel.device)
		message("going on without the kernel's side, for what applications record themselves");
	return live;
}

struct live *live_open(struct capture *capture, const struct kontend_config *config)
{
	return live_open_request(capture, &(struct live_request){ .config = config });
}

struct live *live_open_loaded(struct capture *capture)
{
	struct live *live = live_new();
	bool opened = kernel_open(&live->kernel, &live->context, DEVICE_LOADED);

	return finish_opening(live, capture, opened ? 0 : -ENODEV);
}

struct live *live_open_resident(struct capture *capture)
{
	struct live *live = live_new();
	bool opened = kernel_open(&live->kernel, &live->context, DEVICE_LOADED);

	return finish_opening(live, capture,
			      opened ? kernel_attach_resident(&live->kernel) : -ENODEV);
}

void live_close(struct live *live)
{
	if (!live)
		return;
	counters_close(live->counters);
	apps_free(live->apps);
	names_free(live->context.names);
	pending_destroy(&live->context.pending);
	kernel_close(&live->kernel);
	free(live);
}

struct kontend *live_device(const struct live *live)
{
	return live->kernel.device;
}

bool live_sees_anything(const struct live *live)
{
	return live->kernel.device || live->expects_apps || apps_found_any(live->apps);
}

int live_waiters(struct live *live, struct capture_sink *sink)
{
	return records_nothing(live) ? 0 : kernel_pass_waiters(&live->kernel, sink, true);
}

int live_start(struct live *live)
{
	int err = live->instrumented ? kernel_skip_timers(&live->kernel) : 0;

	/* Before enabling, so that no event is older than its period. */
	live->context.pending.period.start_ns = machine_now_ns();
	apps_start(live->apps);
	if (!err)
		err = kernel_start(&live->kernel);
	return err ?: counters_start(live->counters);
}

int live_set_command(struct live *live, uint32_t pid)
{
	apps_set_command(live->apps, pid);
	return counters_set_command(live->counters, pid);
}

static uint64_t horizon_ns(const struct live *live, enum pass pass, uint64_t now_ns)
{
	if (pass == PASS_DRAIN || pass == PASS_LAST)
		return now_ns;
	return now_ns - kontend_hold_back_ns(kernel_is_crowded(&live->kernel) ||
					     apps_are_crowded(live->apps));
}

static void refresh_names(struct live *live, uint64_t now_ns, bool needed)
{
	if (!needed && now_ns < live->next_refresh_ns)
		return;
	names_refresh(live->context.names);
	live->next_refresh_ns = now_ns + REFRESH_NS;
}

/*
 * One pass over the kernel's rings and the applications', in time order. The applications'
 * heads are read last, so they cover all that is older than any record of the kernel's.
 */
static int pass_events(struct live *live, struct capture_sink *sink, enum pass pass)
{
	const struct kontend_record *record;
	uint64_t now_ns, until_ns, kernel_until_ns;
	int found, err = 0;

	apps_prepare_pass(live->apps, pass != PASS_HOLD_BACK);
	now_ns = machine_now_ns();
	until_ns = horizon_ns(live, pass, now_ns);
	kernel_until_ns = until_ns == now_ns ? UINT64_MAX : until_ns;
	found = kernel_next_record(&live->kernel, kernel_until_ns, &record);
	apps_begin_pass(live->apps);
	if (kernel_fd(&live->kernel) >= 0)
		refresh_names(live, now_ns, found > 0);
	while (found > 0) {
		err = apps_pass_until(live->apps, record->time, sink) ?:
			      kernel_pass_record(&live->kernel, record, sink);
		if (err)
			return err;
		found = kernel_next_record(&live->kernel, kernel_until_ns, &record);
	}
	err = found ?: apps_pass_until(live->apps, pass == PASS_LAST ? UINT64_MAX : until_ns, sink);
	until_ns = MAX(until_ns, live->context.pending.period.start_ns);
	return err ?: apps_end_pass(live->apps, MAX(until_ns, apps_newest_ns(live->apps)), sink);
}

/* Sleep until there is work, or @deadline_ns. Returns true if the caller is wanted back. */
static bool sleep_until(struct live *live, uint64_t deadline_ns, int wake_fd)
{
	struct pollfd fds[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = names_poll_fd(live->context.names), .events = POLLIN },
		{ .fd = kernel_fd(&live->kernel), .events = POLLIN },
		{ .fd = apps_fd(live->apps), .events = POLLIN },
		{ .fd = counters_fd(live->counters), .events = POLLIN },
	};
	uint64_t now = machine_now_ns(), until = deadline_ns;

	until = MIN(until, kernel_deadline_ns(&live->kernel, now));
	until = MIN(until, apps_deadline_ns(live->apps, now));
	if (live->counters)
		until = MIN(until, now + COUNTERS_POLL_NS);
	if (poll(fds, ARRAY_SIZE(fds), until > now ? howmany(until - now, NS_PER_MS) : 0) < 0)
		return true;
	if (fds[1].revents)
		names_refresh(live->context.names);
	return fds[0].revents;
}

int live_wait(struct live *live, struct capture_sink *sink, int timeout_ms, int wake_fd)
{
	uint64_t deadline_ns = machine_now_ns() + MAX(timeout_ms, 0) * NS_PER_MS;
	/* The list of counters comes at once. */
	int err = counters_pass(live->counters, sink);

	while (!err) {
		bool woken = sleep_until(live, deadline_ns, wake_fd);

		err = pass_events(live, sink, PASS_HOLD_BACK);
		if (!err)
			err = counters_pass(live->counters, sink) ?:
				      kernel_collect_if_due(&live->kernel);
		if (woken || machine_now_ns() >= deadline_ns)
			break;
	}
	return err;
}

static int end_period(struct live *live, struct capture_sink *sink, enum pass pass)
{
	struct pending *pending = &live->context.pending;
	int err = kernel_collect(&live->kernel);

	if (!live->kernel.device)
		pending->period.blind |= CAPTURE_BLIND_KERNEL;
	if (!pending->period.end_ns)
		pending->period.end_ns = machine_now_ns();
	if (!err)
		err = pass_events(live, sink, pass);
	if (!err && live->instrumented)
		err = kernel_collect_timers(&live->kernel);
	if (!err)
		err = pending_pass_on(pending, sink);
	names_end_period(live->context.names);
	return err;
}

int live_period(struct live *live, struct capture_sink *sink, bool waiters)
{
	struct live_context *context = &live->context;
	int err = waiters ? kernel_pass_waiters(&live->kernel, &context->pending.sink, false) : 0;
	/* The events that rows count belong in the rows' period, so those cannot be held back. */
	enum pass pass = context_wants(context, KONTEND_CONFIG_STATS) ? PASS_DRAIN : PASS_PERIOD;

	if (waiters)
		apps_list_waiters(live->apps);
	if (!err)
		err = counters_pass(live->counters, sink);
	return err ?: end_period(live, sink, pass);
}

int live_stop(struct live *live, struct capture_sink *sink)
{
	int counters_err = counters_stop(live->counters, sink);
	/* With totals=0, open waits are forgotten when the last recorder stops. */
	int waiters_err = live_waiters(live, &live->context.pending.sink);
	int err = kernel_stop(&live->kernel);

	live->context.pending.period.end_ns = machine_now_ns();
	apps_list_waiters(live->apps);
	apps_stop(live->apps);
	err = end_period(live, sink, PASS_LAST) ?: err;
	return err ?: waiters_err ?: counters_err;
}

int live_read_resident(struct live *live, struct capture_sink *sink, bool clear, bool waiters)
{
	struct pending *pending = &live->context.pending;
	struct capture_period *period = &pending->period;
	int err = waiters ? live_waiters(live, &pending->sink) : 0;
	uint64_t duration_ns;

	if (err)
		return err;
	period->end_ns = machine_now_ns();
	err = kernel_collect_resident(&live->kernel, clear, &duration_ns);
	period->start_ns = period->end_ns - MIN(duration_ns, period->end_ns);
	return pending_pass_on(pending, sink) ?: err;
}

int live_read_resident_events(struct live *live, struct capture_sink *sink)
{
	return kernel_freeze_rings(&live->kernel) ?: pass_events(live, sink, PASS_LAST);
}

bool live_keeps_waits(const struct live *live)
{
	return !context_wants(&live->context, KONTEND_CONFIG_NO_WAITS);
}

int live_read_timers(struct live *live, struct capture_sink *sink)
{
	struct pending *pending = &live->context.pending;

	pending->period.start_ns = machine_now_ns();
	pending->period.end_ns = pending->period.start_ns;
	return kernel_collect_timers(&live->kernel) ?: pending_pass_on(pending, sink);
}
