// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/following.h"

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
#include "source/apps/apps.h"
#include "source/apps/unseen.h"
#include "source/machine.h"
#include "util/message.h"
#include "util/units.h"

/* At once; those that have ended make room. */
#define MAX_APPS 8192
#define MAX_APPS_OF_PROCESS 256 /* it may call exec many times before we look */
/* Of the processes that cannot be followed, this many are named. */
#define MAX_REFUSED 10

/* How often to look for exits and for new memory; the latter in at most 1% of the time. */
#define SEARCH_NS (100 * NS_PER_MS)
#define SEARCH_SHARE 100
/* Only a search finds a program that cannot load the shim, and it may be brief. */
#define SHIM_SEARCH_NS (10 * NS_PER_MS)

void following_free_app(struct apps *apps, struct app *app)
{
	apps->nr_rings -= app->nr_rings;
	app_close(app);
	free(app);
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

void following_note(struct apps *apps, uint32_t pid)
{
	*(bool *)intern_get(&apps->followed, &pid, sizeof(pid), NULL) = true;
}

/* Keep @app, unless there is a @fault. Returns that. */
static const char *adopt(struct apps *apps, struct app *app, const char *fault)
{
	if (fault) {
		following_free_app(apps, app);
		return fault;
	}
	apps->items = xgrow(apps->items, &apps->capacity, apps->count + 1, sizeof(void *));
	apps->items[apps->count++] = app;
	following_note(apps, app->pid);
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
int following_set_command(struct source *source, uint32_t pid)
{
	struct apps *apps = apps_of(source);

	if (apps->listener) {
		targets_add_command(&apps->targets, pid);
		apps->next_search_ns = machine_now_ns() + search_period_ns(apps);
	}
	return 0;
}

/* The module can show a process's first wait before any search has found its memory. */
bool following_includes(struct source *source, uint32_t pid)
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

static uint64_t cpu_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void reap_and_search(struct apps *apps)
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

void following_search(struct apps *apps)
{
	listener_receive(apps->listener, found_memory, apps);
	if (!apps->reads_history)
		reap_and_search(apps);
}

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
