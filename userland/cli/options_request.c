// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options_request.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "names/cgroups.h"
#include "util/alloc.h"
#include "util/message.h"

/* A cgroup's id is its directory's inode number. 0 if @path is no cgroup. */
static uint64_t cgroup_id_at(const char *path)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

static uint64_t find_cgroup(const char *path)
{
	uint64_t id = path[0] == '/' ? cgroup_id_at(path) : 0;
	char *mount, *full;

	if (id)
		return id;
	mount = cgroups_find_mount();
	if (!mount) {
		message("--cgroup needs %s filter with -p",
			cgroups_are_v1() ? "version 2 cgroups, and this machine uses version 1;" :
					   "the cgroup2 file system; mount it, or");
		return 0;
	}
	full = xasprintf("%s/%s", mount, path);
	id = cgroup_id_at(full);
	if (!id)
		message("--cgroup: there is no cgroup '%s'; name a directory in %s", path, mount);
	free(full);
	free(mount);
	return id;
}

int options_to_request(const struct options *options, struct request *request)
{
	request->filter = options->filter;
	request->duration_ns = options->duration_ns;
	request->stack_depth = options->stack_depth;
	request->table_bytes = options->table_bytes;
	request->ring_bytes = options->ring_bytes;
	request->user_stacks = options->given & OPTION_USER_STACKS;
	request->around_command = options->command;
	request->expects_apps = options->given & OPTION_USER_LOCKS;
	request->infer_holders = options->given & OPTION_INFER_HOLDERS;
	if (request->infer_holders)
		request->wants |= WANT_WAITS;

	if (!options->filter.cgroup)
		return 0;
	request->cgroup_id = find_cgroup(options->filter.cgroup);
	return request->cgroup_id ? 0 : -EINVAL;
}

unsigned int options_merges(const struct options *options)
{
	unsigned int parts = query_site_parts(&options->query), merges = 0;

	/* An application's addresses mean nothing without its process. */
	if (!(parts & SITE_PART_WAITER) && !(options->given & OPTION_USER_STACKS))
		merges |= MERGE_TASKS;
	if (!(parts & (SITE_PART_HOLDER | SITE_PART_HOLDER_STACK)))
		merges |= MERGE_HOLDERS;
	if (!(parts & SITE_PART_LOCK))
		merges |= MERGE_INSTANCES;
	return merges;
}
