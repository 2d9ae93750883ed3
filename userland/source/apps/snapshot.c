// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/apps/apps.h"
#include "source/apps/targets.h"
#include "source/machine.h"
#include "source/records.h"
#include "names/names.h"
#include "names/proc.h"
#include "util/message.h"

struct snapshot {
	struct live_context context;
	struct apps *apps;
};

static void begin(struct snapshot *snapshot, struct capture *capture, uint32_t node,
		  struct capture_sink *sink)
{
	struct live_context *context = &snapshot->context;

	*context = (struct live_context){ .capture = capture };
	if (sink_taking(sink, annotation) || sink_taking(sink, row))
		context->config.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS |
					KONTEND_CONFIG_ANNOTATIONS;
	pending_init(&context->pending);
	context->pending.period.node = node;
	context->names = names_new(capture, NULL, node, false);
	snapshot->apps = apps_new(context);
}

static int pass_on(struct snapshot *snapshot, uint64_t start_ns, struct capture_sink *sink)
{
	struct pending *pending = &snapshot->context.pending;
	struct apps *apps = snapshot->apps;
	int err;

	if (context_wants(&snapshot->context, KONTEND_CONFIG_EVENTS))
		apps_freeze(apps);
	apps_list_waiters(apps);
	apps_prepare_pass(apps, true);
	apps_begin_pass(apps);
	err = apps_pass_until(apps, UINT64_MAX, sink);
	pending->period.start_ns = start_ns < MAX_TIME_NS ? start_ns : 0;
	pending->period.end_ns = MAX(pending->period.start_ns, apps_newest_ns(apps));
	if (!err)
		err = apps_end_pass(apps, pending->period.end_ns, sink);
	return err ?: pending_pass_on(pending, sink);
}

static void end(struct snapshot *snapshot)
{
	apps_free(snapshot->apps);
	names_free(snapshot->context.names);
	pending_destroy(&snapshot->context.pending);
}

/* The machine that wrote @header, which may not be this one, or not in this boot. */
static uint32_t add_node(struct capture *capture, const struct app_header *header)
{
	const int64_t offset_ns = header->wall_offset_ns;
	const struct capture_node node = {
		.name = capture_add_string(capture, header->node,
					   strnlen(header->node, sizeof(header->node))),
		.wall_offset_ns = file_can_hold_wall_offset(offset_ns) ? offset_ns : 0,
	};

	return capture_add_node(capture, &node);
}

static int finish(struct snapshot *snapshot, const char *name, const char *fault,
		  const struct app_header *header, struct capture_sink *sink)
{
	int err = fault ? -EBADMSG : pass_on(snapshot, header->start_ns, sink);

	if (fault)
		message("cannot read %s, because %s; name a whole ring file, made by this release's libkontend",
			name, fault);
	end(snapshot);
	return err;
}

int snapshot_memory(struct capture *capture, const void *memory, size_t bytes,
		    struct capture_sink *sink)
{
	static const char name[] = "memory";
	struct app_header header = { 0 };
	struct snapshot snapshot;

	memcpy(&header, memory, MIN(bytes, sizeof(header)));
	begin(&snapshot, capture, add_node(capture, &header), sink);
	return finish(&snapshot, name, apps_add_memory(snapshot.apps, name, memory, bytes), &header,
		      sink);
}

bool snapshot_is_ring_file(const char *path)
{
	struct app_header header;
	struct stat status;
	bool is_ring_file;
	int fd;

	/* Opening a pipe and closing it again would end its writer. */
	if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	is_ring_file = search_read_header(fd, &header);
	close(fd);
	return is_ring_file;
}

int snapshot_file(struct capture *capture, const char *path, struct capture_sink *sink)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = -errno;
	struct app_header header;
	struct snapshot snapshot;

	if (fd < 0) {
		message("cannot open %s: %s; check its name", path, strerror(-err));
		return err;
	}
	search_read_header(fd, &header);
	begin(&snapshot, capture, add_node(capture, &header), sink);
	err = finish(&snapshot, path, apps_add_file(snapshot.apps, path, fd), &header, sink);
	close(fd);
	return err;
}

int snapshot_processes(struct capture *capture, const uint32_t *pids, uint32_t nr_pids,
		       struct capture_sink *sink)
{
	struct snapshot snapshot;
	struct kontend_config *config = &snapshot.context.config;
	int err = 0;

	begin(&snapshot, capture,
	      machine_add_node(capture, NULL, &(struct kontend_config){ 0 }, NULL), sink);
	config->nr_pids = nr_pids;
	memcpy(config->pids, pids, nr_pids * sizeof(*pids));
	apps_follow_targets(snapshot.apps);
	for (uint32_t i = 0; i < nr_pids; i++) {
		uint32_t pid = proc_status_id(pids[i], "Tgid:");

		if (!apps_have_process(snapshot.apps, pid))
			apps_search_harder(snapshot.apps);
		if (!apps_have_process(snapshot.apps, pid)) {
			targets_explain_missing(pids[i]);
			err = -ESRCH;
		}
	}
	if (!err)
		err = pass_on(&snapshot, machine_now_ns(), sink);
	end(&snapshot);
	return err;
}
