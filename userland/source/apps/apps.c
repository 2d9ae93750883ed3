// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/apps.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/trace/settings.h"
#include "names/proc.h"
#include "ring/merge.h"
#include "source/apps/app_filter.h"
#include "source/apps/counter_values.h"
#include "source/apps/listener.h"
#include "source/apps/open_waits.h"
#include "source/apps/rings.h"
#include "source/apps/targets.h"
#include "source/apps/totals.h"
#include "source/apps/unseen.h"
#include "source/machine.h"
#include "source/records.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* At once; those that have ended make room. */
#define MAX_APPS 8192
#define MAX_APPS_OF_PROCESS 256 /* it may call exec many times before we look */
#define MAX_RINGS 16384
#define MAX_FROZEN_BYTES (256U << 20)
/* Of the processes that cannot be followed, this many are named. */
#define MAX_REFUSED 10

#define POLL_NS (5 * NS_PER_MS)
#define POLL_NS_PER_RING (10 * NS_PER_US)
#define BACKLOGGED_POLL_NS NS_PER_MS
/* How often to look for exits and for new memory; the latter in at most 1% of the time. */
#define SEARCH_NS (100 * NS_PER_MS)
#define SEARCH_SHARE 100
/* Only a search finds a program that cannot load the shim, and it may be brief. */
#define SHIM_SEARCH_NS (10 * NS_PER_MS)
/* How far an application's clock may be from ours. */
#define CLOCK_SLACK_NS NS_PER_SECOND

struct apps {
	struct source source;
	struct source_context *context;
	struct app_filter filter;
	struct listener *listener; /* or NULL */
	struct targets targets;
	uint64_t next_search_ns;
	uint64_t next_reaping_ns;
	bool reads_history; /* all that the memory holds is read once, and nothing is followed */
	uint64_t start_ns;
	struct intern refused; /* pids */
	struct intern followed; /* pid -> whether its memory was read, since the last period */

	struct app **items;
	size_t count;
	size_t capacity;
	size_t nr_rings;

	struct ring_merge merge;
	size_t merge_capacity;
	uint64_t newest_ns;
	bool ends_period;
	bool lists_waiters;
	bool has_reaped; /* in this sweep */
	bool backlogged;
};

static struct apps *apps_of(struct source *source)
{
	return container_of(source, struct apps, source);
}

static void free_app(struct apps *apps, struct app *app)
{
	apps->nr_rings -= app->nr_rings;
	app_close(app);
	free(app);
}

static void apps_close(struct source *source)
{
	struct apps *apps = apps_of(source);

	for (size_t i = 0; i < apps->count; i++)
		free_app(apps, apps->items[i]);
	listener_close(apps->listener);
	targets_destroy(&apps->targets);
	app_filter_destroy(&apps->filter);
	intern_clear(&apps->refused);
	intern_clear(&apps->followed);
	free(apps->merge.rings);
	free(apps->items);
	free(apps);
}

static struct app *new_app(struct apps *apps, uint32_t pid, const char *path)
{
	struct app *app = xcalloc(1, sizeof(*app));

	app->context = apps->context;
	app->pid = pid;
	app->path = path;
	apps->context->found_apps = true;
	return app;
}

static void note_followed(struct apps *apps, uint32_t pid)
{
	*(bool *)intern_get(&apps->followed, &pid, sizeof(pid), NULL) = true;
}

/* Keep @app, unless there is a @fault. Returns that. */
static const char *adopt(struct apps *apps, struct app *app, const char *fault)
{
	if (fault) {
		free_app(apps, app);
		return fault;
	}
	apps->items = xgrow(apps->items, &apps->capacity, apps->count + 1, sizeof(void *));
	apps->items[apps->count++] = app;
	note_followed(apps, app->pid);
	return NULL;
}

static const char *map_app(struct app *app, int fd, const struct stat *status)
{
	/* A process's mapping grows with what it uses. */
	size_t bytes = app->pid ? sizeof(struct app_header) :
				  MIN((uint64_t)status->st_size, APP_MAX_BYTES);
	int err;

	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";
	app->device = status->st_dev;
	app->inode = status->st_ino;
	err = shm_map_open(&app->mapping, fd, bytes);
	return err ? strerror(-err) : app_open(app, app->mapping.base, bytes);
}

static bool is_followed(const struct apps *apps, const struct stat *status)
{
	for (size_t i = 0; i < apps->count; i++)
		if (apps->items[i]->inode == status->st_ino &&
		    apps->items[i]->device == status->st_dev)
			return true;
	return false;
}

static size_t count_unended(const struct apps *apps, uint32_t pid)
{
	size_t count = 0;

	for (size_t i = 0; i < apps->count; i++)
		count += apps->items[i]->pid == pid && !apps->items[i]->ended;
	return count;
}

/* A process with new memory has called exec, or has two copies of the library. */
static void end_replaced(struct apps *apps, uint32_t pid)
{
	struct intern mapped = { 0 };

	if (!search_shared_inodes(pid, &mapped))
		return;
	for (size_t i = 0; i < apps->count; i++) {
		struct app *app = apps->items[i];
		uint64_t inode = app->inode;

		/* On some file systems, /proc gives a mapped file another inode number. */
		if (app->pid == pid && app->is_memfd &&
		    !intern_find(&mapped, &inode, sizeof(inode)))
			app->ended = true;
	}
	intern_clear(&mapped);
}

static uint32_t ring_bytes_wanted(const struct apps *apps)
{
	uint32_t bytes = apps->context->request.ring_bytes;

	return bytes ? MIN(MAX(bytes, APP_MIN_RING_BYTES), APP_MAX_RING_BYTES) : 0;
}

static const char *follow(struct apps *apps, uint32_t pid, int fd, const struct stat *status)
{
	const struct target *target = targets_find(&apps->targets, pid);
	uint32_t ring_bytes = ring_bytes_wanted(apps);
	size_t others = count_unended(apps, pid);
	const char *fault;
	struct app *app;

	if (others >= MAX_APPS_OF_PROCESS)
		return "it has too many pieces";
	if (others)
		end_replaced(apps, pid);
	if (apps->count == MAX_APPS)
		return "too many processes are being followed at once";
	app = new_app(apps, pid, NULL);
	app->only_tids = target && target->kind == TARGET_THREADS;
	app->is_memfd = fcntl(fd, F_GET_SEALS) >= 0;
	fault = adopt(apps, app, map_app(app, fd, status));
	if (!fault && target && ring_bytes)
		search_request(fd, offsetof(struct app_requests, ring_bytes), ring_bytes);
	return fault;
}

static void found_memory(void *data, uint32_t pid, int fd)
{
	struct apps *apps = data;
	struct stat status;
	const char *fault;
	bool added = false;

	if (fstat(fd, &status) || is_followed(apps, &status))
		return;
	fault = follow(apps, pid, fd, &status);
	if (!fault)
		return;
	apps->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
	if (apps->refused.count < MAX_REFUSED)
		intern_get(&apps->refused, &pid, sizeof(pid), &added);
	if (added)
		message("the memory of process %u is left out, because %s; check that it uses this release's libkontend, and makes no stray writes",
			pid, fault);
}

/* Follow every process that descends from a command which is started from now on. */
static void follow_commands(struct apps *apps)
{
	uint32_t ring_bytes = ring_bytes_wanted(apps);
	char text[16];

	snprintf(text, sizeof(text), "%u", ring_bytes);
	if (ring_bytes)
		setenv(APP_ENV_RING_SIZE, text, 1);
	if (apps->context->request.around_command)
		kontend_settings_mend_environment();
	apps->listener = listener_open();
	if (!apps->listener)
		apps->context->open.period.blind |= CAPTURE_BLIND_APPLICATION;
}

static uint64_t search_period_ns(const struct apps *apps)
{
	return apps->context->request.expects_apps ? SHIM_SEARCH_NS : SEARCH_NS;
}

/* The command's processes are searched too, since they may lose the environment or the socket. */
static int apps_set_command(struct source *source, uint32_t pid)
{
	struct apps *apps = apps_of(source);

	if (apps->listener) {
		targets_add_command(&apps->targets, pid);
		apps->next_search_ns = machine_now_ns() + search_period_ns(apps);
	}
	return 0;
}

/* The module can show a process's first wait before any search has found its memory. */
static bool apps_follow(struct source *source, uint32_t pid)
{
	struct apps *apps = apps_of(source);
	bool added;

	intern_get(&apps->followed, &pid, sizeof(pid), &added);
	if (added) {
		listener_receive(apps->listener, found_memory, apps);
		targets_search(&apps->targets, found_memory, apps);
	}
	return *(bool *)intern_find(&apps->followed, &pid, sizeof(pid));
}

static void follow_targets(struct apps *apps)
{
	targets_init(&apps->targets, &apps->context->request.filter);
	targets_search(&apps->targets, found_memory, apps);
}

static void scan_mappings(struct apps *apps)
{
	if (targets_search_mappings(&apps->targets, found_memory, apps))
		apps->context->found_apps = true;
}

static bool has_process(const struct apps *apps, uint32_t pid)
{
	for (size_t i = 0; i < apps->count; i++)
		if (targets_descends(&apps->targets, apps->items[i]->pid, pid))
			return true;
	return false;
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

static uint64_t cpu_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void search(struct apps *apps)
{
	uint64_t now_ns = machine_now_ns(), cost_ns;

	apps->has_reaped = now_ns >= apps->next_reaping_ns || apps->ends_period;
	if (apps->has_reaped) {
		for (size_t i = 0; i < apps->count; i++)
			if (kill(apps->items[i]->pid, 0) && errno == ESRCH)
				apps->items[i]->ended = true;
		apps->next_reaping_ns = now_ns + SEARCH_NS;
	}
	if (now_ns < apps->next_search_ns)
		return;
	cost_ns = cpu_time_ns();
	targets_search(&apps->targets, found_memory, apps);
	for (size_t i = 0; apps->context->request.expects_apps && i < apps->targets.count; i++)
		unseen_check_process(apps->targets.items[i].pid);
	cost_ns = cpu_time_ns() - cost_ns;
	apps->next_search_ns =
		machine_now_ns() + MAX(search_period_ns(apps), cost_ns * SEARCH_SHARE);
}

static void apps_prepare_sweep(struct source *source, enum sweep sweep)
{
	struct apps *apps = apps_of(source);
	bool ends_period = sweep != SWEEP_ROUTINE;

	apps->ends_period = ends_period;
	listener_receive(apps->listener, found_memory, apps);
	if (!apps->reads_history)
		search(apps);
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
			note_followed(apps, app->pid);
			totals_after_sweep(app);
			if (!err)
				err = counter_values_after_sweep(app, time_ns, filtered);
		}
		if (apps->has_reaped || apps->lists_waiters || is_over)
			open_waits_look(app, seen_ns, apps->lists_waiters, filtered);
		err = err ?: app_end_sweep(app, time_ns, apps->filter.all_threads);
		apps->backlogged |= app->backlogged;
		if (is_over)
			free_app(apps, app);
		else
			apps->items[kept++] = app;
	}
	apps->count = kept;
	apps->lists_waiters = false;
	return err;
}

static const struct source_ops apps_ops = {
	.start = apps_start,
	.set_command = apps_set_command,
	.stop = apps_stop,
	.close = apps_close,
	.follows = apps_follow,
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

static struct apps *add_source(struct source_context *context, bool reads_history)
{
	struct apps *apps = xcalloc(1, sizeof(*apps));

	source_add(context, &apps->source, &apps_ops);
	apps->context = context;
	apps->reads_history = reads_history;
	apps->followed.value_size = sizeof(bool);
	context->has_waits |= reads_history;
	return apps;
}

int apps_source_open(struct source_context *context, bool required)
{
	const struct filter *filter = &context->request.filter;
	struct apps *apps = add_source(context, false);

	/* With targets, a command only decides how long to measure. */
	if (!request_has_targets(&context->request)) {
		follow_commands(apps);
		return 0;
	}
	follow_targets(apps);
	scan_mappings(apps);
	if (!required || context->found_apps)
		return 0;
	targets_explain_missing(filter->nr_pids ? filter->pids[0] : filter->tids[0]);
	return -ESRCH;
}

int apps_source_open_processes(struct source_context *context)
{
	const struct filter *filter = &context->request.filter;
	struct apps *apps = add_source(context, true);
	int err = 0;

	follow_targets(apps);
	for (uint32_t i = 0; i < filter->nr_pids; i++) {
		uint32_t pid = proc_status_id(filter->pids[i], "Tgid:");

		if (!has_process(apps, pid))
			scan_mappings(apps);
		if (!has_process(apps, pid)) {
			targets_explain_missing(filter->pids[i]);
			err = -ESRCH;
		}
	}
	return err;
}

const char *apps_source_open_file(struct source_context *context, const char *path, int fd)
{
	struct apps *apps = add_source(context, true);
	struct app *app = new_app(apps, 0, path);
	struct stat status;

	return adopt(apps, app, fstat(fd, &status) ? strerror(errno) : map_app(app, fd, &status));
}

const char *apps_source_open_memory(struct source_context *context, const char *name)
{
	const struct request *request = &context->request;
	struct apps *apps = add_source(context, true);
	struct app *app = new_app(apps, 0, name);

	return adopt(apps, app, app_open(app, request->memory, request->memory_bytes));
}
