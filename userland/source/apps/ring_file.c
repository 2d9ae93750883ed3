// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/ring_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names/names.h"
#include "source/apps/apps.h"
#include "source/apps/discover.h"
#include "source/records.h"
#include "util/message.h"

bool is_ring_file(const char *path)
{
	struct app_header header;
	struct stat status;
	bool found;
	int fd;

	/* Opening a pipe and closing it again would end its writer. */
	if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	found = search_read_header(fd, &header);
	close(fd);
	return found;
}

/* The node is the machine that wrote @header, which may have been rebooted since. */
static void start_naming(struct source_context *context, const struct app_header *header)
{
	const int64_t offset_ns = header->wall_offset_ns;
	const struct capture_node node = {
		.name = capture_add_string(context->capture, header->node,
					   strnlen(header->node, sizeof(header->node))),
		.wall_offset_ns = file_can_hold_wall_offset(offset_ns) ? offset_ns : 0,
	};

	context->capture->start_wall_ns = header->start_ns + node.wall_offset_ns;
	context->open.period.node = capture_add_node(context->capture, &node);
	context->names = names_new(context->capture, NULL, context_node(context), false);
}

static int explain(const char *name, const char *fault)
{
	if (!fault)
		return 0;
	message("cannot read %s, because %s; name a whole ring file, made by this release's libkontend",
		name, fault);
	return -EBADMSG;
}

int ring_file_source_open(struct source_context *context)
{
	const char *path = context->request.paths[0];
	struct app_header header;
	int fd, err;

	if (context->request.since || context->request.until) {
		message("--since and --until need a capture, and %s is a ring file; leave them out",
			path);
		return -EINVAL;
	}
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		err = -errno;
		message("cannot open %s: %s; check its name", path, strerror(-err));
		return err;
	}
	search_read_header(fd, &header);
	start_naming(context, &header);
	err = explain(path, apps_source_open_file(context, path, fd));
	close(fd);
	return err;
}

int ring_file_source_open_memory(struct source_context *context)
{
	static const char name[] = "memory";
	struct app_header header = { 0 };

	memcpy(&header, context->request.memory,
	       MIN(context->request.memory_bytes, sizeof(header)));
	start_naming(context, &header);
	return explain(name, apps_source_open_memory(context, name));
}
