// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/discover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/apps/shm_index.h"
#include "names/maps.h"
#include "names/mmap_lock.h"
#include "names/proc.h"

#define READ_WRITE 0600

struct search {
	uint32_t pid;
	memory_found_fn found;
	void *data;
};

static bool could_be_memory(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size;
}

bool search_read_header(int fd, struct app_header *header)
{
	*header = (struct app_header){ 0 };
	return could_be_memory(fd) && pread(fd, header, sizeof(*header), 0) > 0 &&
	       shm_index_has_magic(header);
}

static int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, flags | O_CLOEXEC | O_NONBLOCK);
}

/* Opening a device or a pipe has effects, so first see what the O_PATH @handle leads to. */
static void examine(const struct search *search, int handle)
{
	struct app_header header;
	int fd;

	if (handle < 0)
		return;
	fd = could_be_memory(handle) ? reopen(handle, O_RDONLY) : -1;
	close(handle);
	if (fd < 0)
		return;
	/* A child may still have its parent's. */
	if (search_read_header(fd, &header) &&
	    header.pid == (proc_status_id(search->pid, "NSpid:") ?: search->pid))
		search->found(search->data, search->pid, fd);
	close(fd);
}

/* A link's own mode tells how the file was opened. Reading from /proc or /sys can have effects. */
static bool is_writable_file(int directory, const char *name)
{
	char start[sizeof("/proc/")] = "";
	struct stat link;

	return readlinkat(directory, name, start, sizeof(start) - 1) > 0 && start[0] == '/' &&
	       strncmp(start, "/sys/", strlen("/sys/")) != 0 && strcmp(start, "/proc/") != 0 &&
	       !fstatat(directory, name, &link, AT_SYMLINK_NOFOLLOW) &&
	       (link.st_mode & READ_WRITE) == READ_WRITE;
}

int search_descriptors(uint32_t pid, memory_found_fn found, void *data)
{
	const struct search search = { pid, found, data };
	const struct dirent *entry;
	char path[32];
	DIR *list;

	if (!proc_is_ours())
		return -EXDEV;
	snprintf(path, sizeof(path), "/proc/%u/fd", pid);
	list = opendir(path);
	if (!list)
		return errno == ENOENT ? -ESRCH : -errno;
	while ((entry = readdir(list)))
		if (is_writable_file(dirfd(list), entry->d_name))
			examine(&search, openat(dirfd(list), entry->d_name, O_PATH | O_CLOEXEC));
	closedir(list);
	return 0;
}

bool search_mappings(uint32_t pid, memory_found_fn found, void *data)
{
	const struct search search = { pid, found, data };
	FILE *maps = proc_open_maps(pid);
	struct maps_area area = { 0 };
	bool has_library = false;

	if (!maps)
		return false;
	while (maps_next(maps, &area)) {
		has_library |= strstr(area.path, "/libkontend") != NULL;
		if (area.offset || strcmp(area.access, "rw-s") != 0)
			continue;
		examine(&search,
			mmap_lock_open_mapped(pid, area.start, area.end, MMAP_LOCK_PATIENCE_MS));
	}
	fclose(maps);
	return has_library;
}

bool search_shared_inodes(uint32_t pid, struct intern *set)
{
	FILE *maps = proc_open_maps(pid);
	struct maps_area area = { 0 };
	bool listed = false;

	if (!maps)
		return false;
	while (maps_next(maps, &area)) {
		listed = true;
		if (area.access[3] == 's')
			intern_add(set, &area.inode, sizeof(area.inode));
	}
	fclose(maps);
	/* The list is empty once the first thread has exited, though others may go on. */
	return listed;
}

bool search_request(int fd, size_t offset, uint32_t value)
{
	int writable = reopen(fd, O_WRONLY);
	bool written;

	if (writable < 0)
		return false;
	written = pwrite(writable, &value, sizeof(value),
			 offsetof(struct app_header, requests) + offset) == sizeof(value);
	close(writable);
	return written;
}
