// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/mounts.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "util/alloc.h"

/* Takes a path off *@rest and undoes its octal escapes. The root becomes "". */
static char *next_path(char **rest)
{
	char *path = strsep(rest, " "), *to = path;

	if (!path)
		return NULL;
	for (const char *from = path; *from; from++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to++ = (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0');
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return strcmp(path, "/") ? path : to;
}

/* Of several mounts, the one that shows most of the file system counts. */
char *mounts_full_path(FILE *mountinfo, dev_t device, const char *path)
{
	size_t capacity = 0, shortest = SIZE_MAX;
	char *line = NULL, *full = NULL;

	if (!mountinfo)
		return NULL;
	while (getline(&line, &capacity, mountinfo) > 0) {
		unsigned int major, minor;
		char *rest, *root, *point;
		size_t length;
		int paths = 0;

		if (sscanf(line, "%*u %*u %u:%u %n", &major, &minor, &paths) != 2 ||
		    makedev(major, minor) != device)
			continue;
		rest = line + paths;
		root = next_path(&rest);
		point = next_path(&rest);
		length = strlen(root);
		if (!point || length >= shortest || strncmp(path, root, length) != 0 ||
		    (path[length] && path[length] != '/'))
			continue;
		shortest = length;
		free(full);
		full = xasprintf("%s%s", point, *point || path[length] ? path + length : "/");
	}
	free(line);
	fclose(mountinfo);
	return full;
}

dev_t mounts_device_of(int fd)
{
	unsigned int id, major, minor;
	struct statx status;
	dev_t device = 0;
	FILE *mountinfo;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status))
		return 0;
	mountinfo = fopen("/proc/self/mountinfo", "re");
	if (!mountinfo)
		return 0;
	while (!device && fscanf(mountinfo, "%u %*u %u:%u%*[^\n]", &id, &major, &minor) == 3) {
		if (id == status.stx_mnt_id)
			device = makedev(major, minor);
	}
	fclose(mountinfo);
	return device;
}
