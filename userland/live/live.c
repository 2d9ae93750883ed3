// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/live.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "live/machine.h"
#include "live/pending.h"
#include "names/names.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* How often the kernel's tables are emptied: the more often, the fewer rows they must hold. */
#define FIRST_COLLECT_NS (50 * NS_PER_MS)
#define MIN_COLLECT_NS (5 * NS_PER_MS)
#define MAX_COLLECT_NS (250 * NS_PER_MS)
/* A few events wake nobody. */
#define EVENT_POLL_NS (100 * NS_PER_MS)

struct live {
	struct capture *capture;
	struct kontend *device;
	struct kontend_reader *reader; /* NULL without events */
	struct kontend_config config; /* all zero without a recorder */
	const char *node_name;
	struct names *names;
	struct pending pending;

	uint64_t collect_interval_ns;
	uint64_t next_collect_ns;
	bool sleepers_gone; /* the last scan found no wait that the module had not seen begin */
	uint64_t missed; /* without statistics, the recorder's count at the last period's end */
};

/* What a callback of the library needs. */
struct delivery {
	struct live *live;
	struct capture_sink *sink;
	int sink_error;
};

static bool keeps_stats(const struct live *live)
{
	return live->config.flags & KONTEND_CONFIG_STATS;
}

void live_renew(struct live *live, struct capture *capture)
{
	uint32_t node = machine_add_node(capture, live->device, &live->config, live->node_name);

	if (live->names)
		names_free(live->names);
	live->capture = capture;
	live->pending.period.node = node;
	live->names = names_new(capture, live->device, node, live->config.user_stack_depth);
}

static struct live *live_new(enum device_mode mode)
{
	struct kontend *device = device_open(mode);
	struct live *live;

	if (!device)
		return NULL;
	live = xcalloc(1, sizeof(*live));
	live->device = device;
	pending_init(&live->pending);
	return live;
}

static struct live *finish_opening(struct live *live, struct capture *capture, int err)
{
	if (err) {
		live_close(live);
		return NULL;
	}
	live_renew(live, capture);
	return live;
}

struct live *live_open_as(struct capture *capture, const struct kontend_config *config,
			  const char *name)
{
	struct live *live = live_new(DEVICE_LOAD);
	int err = 0;

	if (!live)
		return NULL;
	live->node_name = name;
	if (config) {
		live->config = *config;
		err = device_explain_config(kontend_configure(live->device, config));
	}
	if (!err && (live->config.flags & KONTEND_CONFIG_EVENTS))
		err = device_explain(kontend_reader_open(live->device, &live->reader),
				     "map the rings");
	return finish_opening(live, capture, err);
}

struct live *live_open(struct capture *capture, const struct kontend_config *config)
{
	return live_open_as(capture, config, NULL);
}

struct live *live_open_resident(struct capture *capture)
{
	struct live *live = live_new(DEVICE_LOADED);
	int err;

	if (!live)
		return NULL;
	live->config.size = sizeof(live->config);
	err = kontend_resident_attach(live->device) ?:
						      kontend_get_config(live->device, &live->config);
	if (err == -ENOENT)
		message("the resident recorder has not been enabled; run 'kontend enable' first");
	else
		device_explain(err, "attach to the resident recorder");
	return finish_opening(live, capture, err);
}

void live_close(struct live *live)
{
	if (!live)
		return;
	if (live->names)
		names_free(live->names);
	pending_destroy(&live->pending);
	kontend_reader_close(live->reader);
	device_close(live->device);
	free(live);
}

struct kontend *live_device(const struct live *live)
{
	return live->device;
}

uint32_t live_node(const struct live *live)
{
	return live->pending.period.node;
}

static int take_row(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct live *live = data;
	struct capture_row named;

	if (record->type != KONTEND_RECORD_ROW)
		return 0;
	named = (struct capture_row){
		.site = names_site(live->names, record, &row->key, &row->stack),
		.cpu = record->cpu,
		.count = row->count,
		.failed = row->failed,
		.wait_ns = row->wait_ns,
		.spin_ns = row->spin_ns,
		.min_ns = row->min_ns,
		.max_ns = row->max_ns,
		.first_bucket = row->first_bucket,
		.nr_buckets = row->nr_buckets,
		.buckets = (const void *)((const char *)row + row->buckets_offset),
	};
	return sink_row(&live->pending.sink, &named);
}

/* Add the kernel's statistics to the pending period. */
static int read_stats(struct live *live, struct kontend_read_stats *stats)
{
	struct capture_period *period = &live->pending.period;
	int err;

	names_refresh(live->names);
	err = kontend_read_stats(live->device, stats, take_row, live);
	period->dropped_count += stats->dropped_count;
	period->dropped_wait_ns += stats->dropped_wait_ns;
	period->dropped_spin_ns += stats->dropped_spin_ns;
	period->missed += stats->missed;
	period->blind |= stats->blind;
	return device_explain(err, "read the statistics");
}

static int collect_stats(struct live *live)
{
	struct kontend_read_stats stats = { .size = sizeof(stats), .flags = KONTEND_STATS_CLEAR };
	uint64_t interval = live->collect_interval_ns;
	int err = read_stats(live, &stats);

	interval = stats.dropped_count ? interval / 4 : interval + interval / 8;
	live->collect_interval_ns = MIN(MAX(interval, MIN_COLLECT_NS), MAX_COLLECT_NS);
	live->next_collect_ns = kontend_now_ns(live->device) + live->collect_interval_ns;
	return err;
}

/* Without statistics, the state tells what the events leave out. */
static int collect_state(struct live *live)
{
	struct kontend_state state = { .size = sizeof(state) };
	int err = kontend_get_state(live->device, &state);

	if (err)
		return device_explain(err, "read the recorder's state");
	live->pending.period.blind = state.blind;
	live->pending.period.missed = state.missed - live->missed;
	live->missed = state.missed;
	return 0;
}

static int pass_wait(struct live *live, const struct kontend_wait_record *wait,
		     struct capture_sink *sink)
{
	const struct capture_event event = {
		.site = names_site(live->names, &wait->header, &wait->key, &wait->stack),
		.cpu = wait->header.cpu,
		.time_ns = wait->header.time,
		.seq = wait->header.seq,
		.wait_ns = wait->wait_ns,
		.spin_ns = wait->spin_ns,
		.nested_ns = wait->nested_ns,
		.result = wait->result,
	};

	return sink->event(sink, &event);
}

static int pass_loss(struct live *live, const struct kontend_loss_record *record,
		     struct capture_sink *sink)
{
	const struct capture_loss loss = {
		.node = live_node(live),
		.cpu = record->header.cpu,
		.time_ns = record->header.time,
		.count = record->count,
		.reason = record->reason,
	};

	return sink_loss(sink, &loss);
}

/* One pass over the rings. @flags are KONTEND_READER_* bits. */
static int pass_events(struct live *live, struct capture_sink *sink, uint32_t flags)
{
	const struct kontend_record *record;
	int found, err = 0;

	if (!live->reader)
		return 0;
	names_refresh(live->names);
	while ((found = kontend_reader_next(live->reader, flags, &record)) > 0) {
		if (record->type == KONTEND_RECORD_WAIT && sink->event)
			err = pass_wait(live, (const void *)record, sink);
		else if (record->type == KONTEND_RECORD_LOSS)
			err = pass_loss(live, (const void *)record, sink);
		if (err)
			return err;
	}
	return device_explain(found, "read the rings");
}

static int take_waiter(const struct kontend_record *record, void *data)
{
	struct delivery *delivery = data;
	struct live *live = delivery->live;
	uint32_t types = live->config.type_mask;
	struct capture_waiter waiter;

	if (record->type != KONTEND_RECORD_WAITER && record->type != KONTEND_RECORD_SLEEPER)
		return 0;
	if (!names_waiter(live->names, (const void *)record, &waiter))
		return 0;
	/* Only its stack tells a sleeper's type, so the kernel could not filter by it. */
	if (types && !(types >> capture_site(live->capture, waiter.site)->type & 1))
		return 0;
	if (record->type == KONTEND_RECORD_SLEEPER)
		live->sleepers_gone = false;
	delivery->sink_error = delivery->sink->waiter(delivery->sink, &waiter);
	return delivery->sink_error;
}

static int scan_waiters(struct live *live, struct capture_sink *sink, uint32_t flags)
{
	struct delivery delivery = { .live = live, .sink = sink };
	int err;

	if (!sink->waiter)
		return 0;
	names_refresh(live->names);
	live->sleepers_gone = true;
	err = kontend_read_waiters(live->device, flags, take_waiter, &delivery);
	return delivery.sink_error ?: device_explain(err, "list the open waits");
}

int live_waiters(struct live *live, struct capture_sink *sink)
{
	return scan_waiters(live, sink, KONTEND_WAITERS_SLEEPERS);
}

int live_start(struct live *live)
{
	int err;

	/* Before enabling, so that no event is older than its period. */
	live->pending.period.start_ns = kontend_now_ns(live->device);
	err = kontend_enable(live->device);
	live->collect_interval_ns = FIRST_COLLECT_NS;
	live->next_collect_ns = live->pending.period.start_ns + FIRST_COLLECT_NS;
	return device_explain(err, "start recording");
}

/* Sleep until there is work, or @deadline_ns. Returns true if the caller is wanted back. */
static bool sleep_until(struct live *live, uint64_t deadline_ns, int wake_fd)
{
	struct pollfd fds[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = names_poll_fd(live->names), .events = POLLIN },
		{ .fd = live->reader ? kontend_fd(live->device) : -1, .events = POLLIN },
	};
	uint64_t now = kontend_now_ns(live->device), until = deadline_ns;

	if (keeps_stats(live))
		until = MIN(until, live->next_collect_ns);
	if (live->reader)
		until = MIN(until, now + EVENT_POLL_NS);
	if (poll(fds, ARRAY_SIZE(fds), until > now ? howmany(until - now, NS_PER_MS) : 0) < 0)
		return true;
	if (fds[1].revents)
		names_refresh(live->names);
	return fds[0].revents;
}

int live_wait(struct live *live, struct capture_sink *sink, int timeout_ms, int wake_fd)
{
	uint64_t deadline_ns = kontend_now_ns(live->device) + MAX(timeout_ms, 0) * NS_PER_MS;
	bool woken;
	int err;

	do {
		woken = sleep_until(live, deadline_ns, wake_fd);
		err = pass_events(live, sink, 0);
		if (!err && keeps_stats(live) &&
		    kontend_now_ns(live->device) >= live->next_collect_ns)
			err = collect_stats(live);
	} while (!err && !woken && kontend_now_ns(live->device) < deadline_ns);
	return err;
}

static int end_period(struct live *live, struct capture_sink *sink, uint32_t reader_flags)
{
	int err = keeps_stats(live) ? collect_stats(live) : collect_state(live);

	if (!live->pending.period.end_ns)
		live->pending.period.end_ns = kontend_now_ns(live->device);
	if (!err)
		err = pass_events(live, sink, reader_flags);
	if (!err)
		err = pending_pass_on(&live->pending, sink);
	names_end_period(live->names);
	return err;
}

int live_period(struct live *live, struct capture_sink *sink, bool waiters)
{
	/* Unwinding every sleeping thread is costly, and finds only waits older than the hooks. */
	uint32_t flags = live->sleepers_gone ? 0 : KONTEND_WAITERS_SLEEPERS;
	int err = waiters ? scan_waiters(live, &live->pending.sink, flags) : 0;

	/* The events that rows count belong in the rows' period, so those cannot be held back. */
	return err ?: end_period(live, sink, keeps_stats(live) ? KONTEND_READER_DRAIN : 0);
}

int live_stop(struct live *live, struct capture_sink *sink)
{
	/* With totals=0, open waits are forgotten when the last recorder stops. */
	int waiters_err = live_waiters(live, &live->pending.sink);
	int err = device_explain(kontend_disable(live->device), "stop recording");

	live->pending.period.end_ns = kontend_now_ns(live->device);
	return end_period(live, sink, KONTEND_READER_DRAIN) ?: err ?: waiters_err;
}

int live_read_resident(struct live *live, struct capture_sink *sink, bool clear, bool waiters)
{
	struct kontend_read_stats stats = {
		.size = sizeof(stats),
		.flags = clear ? KONTEND_STATS_CLEAR : 0,
	};
	struct capture_period *period = &live->pending.period;
	int err = waiters ? live_waiters(live, &live->pending.sink) : 0;

	if (err)
		return err;
	period->end_ns = kontend_now_ns(live->device);
	err = read_stats(live, &stats);
	period->start_ns = period->end_ns - MIN(stats.duration_ns, period->end_ns);
	return pending_pass_on(&live->pending, sink) ?: err;
}
