// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/cgroups.h"

#include <dirent.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/cgroup_path.h"
#include "names/proc.h"
#include "util/alloc.h"
#include "util/intern.h"

/* A cgroup's id is its directory's inode number. */
#define ROOT_ID 1

struct cgroups {
	char *mount; /* or NULL */
	uint64_t mount_id;
	struct intern paths; /* id -> char * */
};

static void add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	char **known = intern_get(&cgroups->paths, &id, sizeof(id), NULL);

	if (!*known)
		*known = xasprintf("%s", path);
}

/* A container may have several mounts. The oldest cgroup is the nearest to the root. */
char *cgroups_find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	ino_t oldest = 0;
	struct stat status;
	char *mount = NULL;

	if (!mounts)
		return NULL;
	while ((entry = getmntent(mounts))) {
		if (strcmp(entry->mnt_type, "cgroup2") != 0 || stat(entry->mnt_dir, &status) ||
		    (mount && status.st_ino >= oldest))
			continue;
		free(mount);
		mount = xasprintf("%s", entry->mnt_dir);
		oldest = status.st_ino;
	}
	endmntent(mounts);
	return mount;
}

bool cgroups_v1_has(const char *controller)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char *line = NULL, *wanted = xasprintf(",%s,", controller);
	size_t capacity = 0;
	bool found = false;

	/* A line is "ID:CONTROLLER,...:PATH", and version 2's has no controllers. */
	while (file && !found && getline(&line, &capacity, file) > 0) {
		const char *list = line + strspn(line, "0123456789:");
		char *padded = xasprintf(",%.*s,", (int)strcspn(list, ":"), list);

		found = line[0] != '0' && strstr(padded, wanted);
		free(padded);
	}
	if (file)
		fclose(file);
	free(line);
	free(wanted);
	return found;
}

bool cgroups_are_v1(void)
{
	return cgroups_v1_has("cpu") || cgroups_v1_has("memory");
}

static void walk(struct cgroups *cgroups, const char *path)
{
	char *full = xasprintf("%s%s", cgroups->mount, path);
	const struct dirent *entry;
	DIR *directory = NULL;
	struct stat status;

	/* With two links it has no children, and its dozens of files need not be listed. */
	if (!stat(full, &status) && status.st_nlink != 2)
		directory = opendir(full);
	free(full);
	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		char *child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = xasprintf("%s/%s", path, entry->d_name);
		add(cgroups, entry->d_ino, child);
		walk(cgroups, child);
		free(child);
	}
	closedir(directory);
}

struct cgroups *cgroups_new(void)
{
	struct cgroups *cgroups = xcalloc(1, sizeof(*cgroups));
	struct stat status;

	cgroups->paths.value_size = sizeof(char *);
	cgroups->mount = cgroups_find_mount();
	cgroups->mount_id = cgroups->mount && !stat(cgroups->mount, &status) ? status.st_ino :
									       ROOT_ID;
	if (cgroups_are_v1())
		add(cgroups, ROOT_ID, CGROUP_V1);
	add(cgroups, cgroups->mount_id, "/");
	if (cgroups->mount)
		walk(cgroups, "");
	return cgroups;
}

void cgroups_free(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	for (uint32_t id = 0; id < cgroups->paths.count; id++)
		free(*(char **)intern_value(&cgroups->paths, id));
	intern_clear(&cgroups->paths);
	free(cgroups->mount);
	free(cgroups);
}

void cgroups_created(struct cgroups *cgroups, uint64_t id, const char *path)
{
	if (cgroups->mount_id == ROOT_ID)
		add(cgroups, id, path);
}

uint64_t cgroups_of_thread(const struct cgroups *cgroups, uint32_t tid)
{
	char *path = cgroups->mount ? proc_cgroup(tid) : NULL;
	char *full = path ? xasprintf("%s%s", cgroups->mount, path) : NULL;
	struct stat status;
	/* The path of one outside our cgroup namespace leads out of the mount. */
	bool found = full && !strstr(path, "/..") && !stat(full, &status);

	free(full);
	free(path);
	return found ? status.st_ino : 0;
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id)
{
	char **path = intern_find(&cgroups->paths, &id, sizeof(id));

	if (path)
		return *path;
	if (cgroups->mount)
		walk(cgroups, "");
	path = intern_get(&cgroups->paths, &id, sizeof(id), NULL);
	if (!*path)
		*path = xasprintf("(cgroup %" PRIu64 ")", id);
	return *path;
}
