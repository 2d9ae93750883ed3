// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/pods.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A UUID, or for a static pod a hash without the dashes. */
#define MIN_UID_LENGTH 32
#define MAX_UID_LENGTH 36

/* Neither a namespace nor a pod can have an underscore in its name. */
static void scan(struct pods *pods)
{
	DIR *directory = opendir(pods->logs);
	const struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		const char *first = strchr(entry->d_name, '_'), *last = strrchr(entry->d_name, '_');
		char **name;

		if (first == last)
			continue;
		name = intern_get(&pods->names, last + 1, strlen(last + 1), NULL);
		if (!*name)
			*name = xasprintf("%.*s/%.*s", (int)(first - entry->d_name), entry->d_name,
					  (int)(last - first - 1), first + 1);
	}
	closedir(directory);
}

/*
 * The cgroupfs driver makes /kubepods/burstable/podUID/CONTAINER. The systemd driver
 * makes .../kubepods-burstable-podUID.slice/CONTAINER, with underscores for dashes.
 * The last one counts, as a node may itself be in a pod. Returns its length, or 0.
 */
static size_t find_uid(const char *path, char uid[MAX_UID_LENGTH])
{
	size_t found = 0;

	for (const char *at = path; (at = strstr(at, "pod")); at++) {
		const char *start = at + strlen("pod");
		size_t length = strspn(start, "0123456789abcdef-_");

		if (at == path || !strchr("/-", at[-1]) || length < MIN_UID_LENGTH ||
		    length > MAX_UID_LENGTH)
			continue;
		for (found = 0; found < length; found++)
			uid[found] = start[found] == '_' ? '-' : start[found];
	}
	return found;
}

const char *pods_find(struct pods *pods, const char *path)
{
	char uid[MAX_UID_LENGTH];
	size_t length = find_uid(path, uid);
	char **name;

	if (!length)
		return "";
	if (!intern_find(&pods->names, uid, length))
		scan(pods);
	name = intern_find(&pods->names, uid, length);
	return name ? *name : "";
}

void pods_init(struct pods *pods, const char *logs)
{
	*pods = (struct pods){ .logs = logs, .names.value_size = sizeof(char *) };
	scan(pods);
}

void pods_destroy(struct pods *pods)
{
	for (uint32_t id = 0; id < pods->names.count; id++)
		free(*(char **)intern_value(&pods->names, id));
	intern_clear(&pods->names);
}
