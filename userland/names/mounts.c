// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/mounts.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "names/mmap_lock.h"
#include "names/proc.h"
#include "util/alloc.h"

/* All readers wait for one lock, so they are given up on together, as the process 0. */
FILE *mounts_open(uint32_t pid)
{
	char path[sizeof("/proc/4294967295/mountinfo")] = "/proc/self/mountinfo";

	if (pid && !proc_is_ours())
		return NULL;
	if (pid)
		snprintf(path, sizeof(path), "/proc/%u/mountinfo", pid);
	return mmap_lock_read(0, path, MMAP_LOCK_PATIENCE_MS);
}

/* Returns where @line's paths start, or 0 if it is not about @device. */
static int match_device(const char *line, dev_t device)
{
	unsigned int major, minor;
	int paths = 0;

	if (sscanf(line, "%*u %*u %u:%u %n", &major, &minor, &paths) != 2)
		return 0;
	return makedev(major, minor) == device ? paths : 0;
}

char *mounts_of_device(FILE *mountinfo, dev_t device)
{
	char *line = NULL, *lines = xasprintf("\n");
	size_t capacity = 0;

	while (mountinfo && getline(&line, &capacity, mountinfo) > 0) {
		if (match_device(line, device))
			xappendf(&lines, "%s", line);
	}
	free(line);
	if (mountinfo)
		fclose(mountinfo);
	return lines;
}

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
		char *rest = line + match_device(line, device), *root, *point;
		const char *below;
		size_t length;

		if (rest == line)
			continue;
		root = next_path(&rest);
		point = next_path(&rest);
		length = strlen(root);
		if (!point || length >= shortest || (path && strncmp(path, root, length) != 0))
			continue;
		below = path && strcmp(path, "/") != 0 ? path + length : "";
		if (*below && *below != '/')
			continue;
		shortest = length;
		free(full);
		full = xasprintf("%s%s", point, *point || *below ? below : "/");
	}
	free(line);
	fclose(mountinfo);
	return full;
}
