// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options_config.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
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
		message("--cgroup needs the cgroup2 file system; mount it, or filter with -p");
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

int options_to_config(const struct options *options, uint32_t flags, struct kontend_config *config,
		      struct filter *rest)
{
	const struct filter *filter = &options->filter;

	*config = (struct kontend_config){
		.size = sizeof(*config),
		.flags = flags | (filter->has_cpus ? KONTEND_CONFIG_CPU_FILTER : 0),
		.stack_depth = options->stack_depth,
		.table_bytes = options->table_bytes,
		.ring_bytes = options->ring_bytes,
		.type_mask = filter->type_mask,
		.min_wait_ns = filter->min_wait_ns,
		.nr_pids = filter->nr_pids,
		.nr_tids = filter->nr_tids,
	};
	memcpy(config->pids, filter->pids, sizeof(config->pids));
	memcpy(config->tids, filter->tids, sizeof(config->tids));
	memcpy(config->cpu_mask, filter->cpu_mask, sizeof(config->cpu_mask));
	if (options->given & OPTION_USER_STACKS)
		config->user_stack_depth = options->stack_depth ?: KONTEND_DEFAULT_STACK_DEPTH;
	if (filter->cgroup) {
		config->cgroup_id = find_cgroup(filter->cgroup);
		if (!config->cgroup_id)
			return -EINVAL;
	}
	if (rest) {
		*rest = (struct filter){
			.nr_locks = filter->nr_locks,
			.nr_callers = filter->nr_callers,
		};
		memcpy(rest->locks, filter->locks, sizeof(rest->locks));
		memcpy(rest->callers, filter->callers, sizeof(rest->callers));
	}
	return 0;
}

uint32_t options_merge_flags(const struct options *options)
{
	const struct query *query = &options->query;
	uint32_t flags = 0;

	if ((options->given & OPTION_INFER_HOLDERS) || query_has_key(query, KEY_INTERVAL))
		return 0;
	/* An application's addresses mean nothing without its process. */
	if (!query_has_key(query, KEY_THREAD) && !query_has_key(query, KEY_PROCESS) &&
	    !query_has_key(query, KEY_CGROUP) && !(options->given & OPTION_USER_STACKS))
		flags |= KONTEND_CONFIG_MERGE_TASKS;
	if (!query_has_key(query, KEY_HOLDER))
		flags |= KONTEND_CONFIG_MERGE_HOLDERS;
	/* A class is shown with the number of its instances. */
	if (!query_has_key(query, KEY_LOCK) && !query_has_key(query, KEY_ADDRESS))
		flags |= KONTEND_CONFIG_MERGE_INSTANCES;
	return flags;
}
