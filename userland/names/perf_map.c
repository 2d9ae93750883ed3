// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/perf_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "names/proc.h"
#include "util/alloc.h"
#include "util/regular_file.h"

#define MAX_FILE_BYTES (64U << 20)
#define MAX_LINE_BYTES 1024
#define MAX_ANSWERS (1U << 16)

struct entry {
	uint64_t start;
	uint64_t bytes;
	uint32_t name; /* an id in the map's names */
};

struct answer {
	uint32_t searched; /* so many entries, from the first */
	uint32_t found; /* one more than the index of the last that holds the address, or 0 */
};

struct perf_map {
	uint32_t pid;
	uint32_t own_pid;
	struct stat status; /* of the file when it was last read */
	off_t read_bytes; /* up to the end of the last whole line */
	struct entry *entries;
	size_t count;
	size_t capacity;
	struct intern names;
	struct intern answers; /* by address */
};

/* Anybody can write to /tmp, so the file must be the process's own, or root's. */
static int open_map(const struct perf_map *map, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	int root, fd;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/root", map->pid);
	root = map->own_pid ? open(path, O_PATH | O_CLOEXEC) : -1;
	if (root < 0)
		return -1;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", map->own_pid);
	fd = open_regular(syscall(SYS_openat2, root, path, &how, sizeof(how)), status);
	close(root);
	if (fd < 0 || !status->st_uid || status->st_uid == proc_status_id(map->pid, "Uid:"))
		return fd;
	close(fd);
	return -1;
}

static void start_over(struct perf_map *map)
{
	intern_clear(&map->names);
	intern_clear(&map->answers);
	map->count = 0;
	map->read_bytes = 0;
}

static void add_line(struct perf_map *map, const char *line)
{
	struct entry entry;
	int name = 0;

	if (sscanf(line, "%" SCNx64 " %" SCNx64 " %n", &entry.start, &entry.bytes, &name) != 2 ||
	    !line[name])
		return;
	entry.name = intern_add(&map->names, line + name, strlen(line + name));
	map->entries = xgrow(map->entries, &map->capacity, map->count + 1, sizeof(entry));
	map->entries[map->count++] = entry;
}

/* A line that is too long loses its end. One that is not whole yet is read again later. */
static void read_lines(struct perf_map *map, int fd)
{
	char block[16384], line[MAX_LINE_BYTES];
	off_t at = map->read_bytes;
	size_t length = 0;
	ssize_t bytes;

	for (; at < MAX_FILE_BYTES && (bytes = pread(fd, block, sizeof(block), at)) > 0;
	     at += bytes) {
		for (ssize_t i = 0; i < bytes; i++) {
			if (block[i] == '\n') {
				line[length] = '\0';
				add_line(map, line);
				length = 0;
				map->read_bytes = at + i + 1;
			} else if (length < sizeof(line) - 1) {
				line[length++] = block[i];
			}
		}
	}
}

/* Some runtimes add lines for ever, and others write the whole file anew when asked. */
static bool has_only_grown(const struct perf_map *map, int fd, const struct stat *now)
{
	char last = 0;

	return now->st_ino == map->status.st_ino && now->st_size > map->status.st_size &&
	       pread(fd, &last, 1, map->read_bytes - 1) == 1 && last == '\n';
}

bool perf_map_update(struct perf_map *map)
{
	struct stat now;
	int fd = open_map(map, &now);
	bool changed = fd >= 0 && !is_unchanged(&map->status, &now);

	if (changed) {
		if (!has_only_grown(map, fd, &now))
			start_over(map);
		map->status = now;
		read_lines(map, fd);
	}
	if (fd >= 0)
		close(fd);
	return changed;
}

const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset)
{
	const struct entry *entry;
	struct answer *answer;

	if (map->answers.count >= MAX_ANSWERS)
		intern_clear(&map->answers);
	answer = intern_get(&map->answers, &address, sizeof(address), NULL);
	while (answer->searched < map->count) {
		entry = &map->entries[answer->searched++];
		if (address - entry->start < entry->bytes)
			answer->found = answer->searched;
	}
	if (!answer->found)
		return NULL;
	entry = &map->entries[answer->found - 1];
	*offset = address - entry->start;
	return intern_key(&map->names, entry->name, NULL);
}

struct perf_map *perf_map_new(uint32_t pid)
{
	struct perf_map *map = xcalloc(1, sizeof(*map));

	map->pid = pid;
	map->own_pid = proc_status_id(pid, "NSpid:");
	map->answers.value_size = sizeof(struct answer);
	return map;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	start_over(map);
	free(map->entries);
	free(map);
}
