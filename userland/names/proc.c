// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/proc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "names/mmap_lock.h"
#include "util/alloc.h"
#include "util/message.h"

bool proc_is_ours(void)
{
	static bool asked, ours;
	char self[16] = "";

	if (!asked)
		ours = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
		       strtol(self, NULL, 10) == getpid();
	asked = true;
	return ours;
}

DIR *proc_list(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return proc_is_ours() ? opendir(pid ? path : "/proc") : NULL;
}

uint32_t proc_next_id(DIR *list)
{
	const struct dirent *entry;

	if (!list)
		return 0;
	while ((entry = readdir(list))) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);

		if (id)
			return id;
	}
	closedir(list);
	return 0;
}

FILE *proc_open(uint32_t id, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", id, name);
	return proc_is_ours() ? fopen(path, "re") : NULL;
}

void proc_read_comm(uint32_t tid, char comm[KONTEND_COMM_BYTES])
{
	FILE *file = proc_open(tid, "comm");
	size_t length;

	if (!file)
		return;
	/* Cut off the newline, or as much as the kernel does of a worker's long name. */
	length = fread(comm, 1, KONTEND_COMM_BYTES, file);
	if (length)
		memset(comm + length - 1, 0, KONTEND_COMM_BYTES - (length - 1));
	fclose(file);
}

/* The rest of the line that starts with @label, for the caller to free; or NULL. */
static char *find_line(uint32_t id, const char *name, const char *label)
{
	FILE *file = proc_open(id, name);
	char *line = NULL, *rest = NULL;
	size_t capacity = 0;

	if (!file)
		return NULL;
	while (!rest && getline(&line, &capacity, file) > 0) {
		*strchrnul(line, '\n') = '\0';
		if (!strncmp(line, label, strlen(label)))
			rest = xasprintf("%s", line + strlen(label));
	}
	free(line);
	fclose(file);
	return rest;
}

uint32_t proc_status_id(uint32_t tid, const char *label)
{
	char *ids = find_line(tid, "status", label);
	const char *last = ids ? strrchr(ids, '\t') : NULL;
	uint32_t id = last ? strtoul(last, NULL, 10) : 0;

	free(ids);
	return id;
}

bool proc_thread_is_dead(uint32_t pid, uint32_t tid)
{
	char path[48], target;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/exe", pid, tid);
	return proc_is_ours() && readlink(path, &target, 1) < 0 && errno == ENOENT;
}

char *proc_cgroup(uint32_t tid)
{
	return find_line(tid, "cgroup", "0::");
}

FILE *proc_open_maps(uint32_t pid)
{
	static bool warned;
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	errno = ENOENT;
	file = proc_is_ours() ? mmap_lock_read(pid, path, MMAP_LOCK_PATIENCE_MS) : NULL;
	if (file || errno != EWOULDBLOCK || warned)
		return file;
	message("process %u's mmap_lock stays held; until it is free, that process's functions may have no names, and what it records itself may be missed",
		pid);
	warned = true;
	errno = EWOULDBLOCK;
	return NULL;
}

struct file_mapping proc_mapping_of(const struct maps_area *area)
{
	return (struct file_mapping){
		.start = area->start,
		.end = area->end,
		.offset = area->offset,
		.identity = { .device = area->device, .inode = area->inode },
		.path = area->path,
	};
}

bool proc_read_maps(uint32_t pid, void (*found)(const struct file_mapping *mapping, void *data),
		    void *data)
{
	FILE *file = proc_open_maps(pid);
	struct maps_area area = { 0 };

	if (!file)
		return errno != EWOULDBLOCK;
	while (maps_next(file, &area)) {
		const struct file_mapping mapping = proc_mapping_of(&area);

		if (area.access[2] == 'x')
			found(&mapping, data);
	}
	fclose(file);
	return true;
}
