// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/mmap_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/side_thread.h"

/* Where one process is stuck many may be, and their delays must not add up. */
#define SHORT_PATIENCE_MS 20

/* The thread sets @fd and @error, which are read only once it has been joined. */
struct attempt {
	LIST_ENTRY(attempt) link;
	struct side_thread side;
	uint32_t pid;
	char *path;
	bool copies;
	int fd;
	int error;
};

/* Their threads sleep killably, so they do not keep the command from exiting. */
static LIST_HEAD(, attempt) abandoned = LIST_HEAD_INITIALIZER(abandoned);

/* Returns a file in memory with what @fd holds, or -1. It closes @fd. */
static int copy_file(int fd)
{
	int copy = memfd_create("maps", MFD_CLOEXEC);
	char buffer[16384];
	ssize_t bytes = copy < 0 ? -1 : 1;

	while (bytes > 0) {
		bytes = read(fd, buffer, sizeof(buffer));
		if (bytes > 0 && write(copy, buffer, bytes) != bytes)
			bytes = -1;
	}
	close(fd);
	if (!bytes && !lseek(copy, 0, SEEK_SET))
		return copy;
	if (copy >= 0)
		close(copy);
	return -1;
}

static void run_attempt(struct side_thread *side)
{
	struct attempt *attempt = container_of(side, struct attempt, side);

	attempt->fd = open(attempt->path, (attempt->copies ? O_RDONLY : O_PATH) | O_CLOEXEC);
	if (attempt->fd >= 0 && attempt->copies)
		attempt->fd = copy_file(attempt->fd);
	attempt->error = errno;
}

static void free_attempt(struct attempt *attempt)
{
	free(attempt->path);
	free(attempt);
}

/* Forget the attempts that have ended. Does one still wait for @pid? */
static bool is_still_held(uint32_t pid)
{
	struct attempt *attempt, *next;
	bool held = false;

	for (attempt = LIST_FIRST(&abandoned); attempt; attempt = next) {
		next = LIST_NEXT(attempt, link);
		if (pthread_tryjoin_np(attempt->side.thread, NULL)) {
			held |= attempt->pid == pid;
			continue;
		}
		if (attempt->fd >= 0)
			close(attempt->fd);
		LIST_REMOVE(attempt, link);
		free_attempt(attempt);
	}
	return held;
}

/* Takes over @path. */
static int open_patiently(uint32_t pid, char *path, bool copies, unsigned int patience_ms)
{
	struct attempt *attempt = xcalloc(1, sizeof(*attempt));
	int fd = -1, error;

	*attempt = (struct attempt){
		.side.run = run_attempt, .pid = pid, .path = path, .copies = copies
	};
	error = is_still_held(pid) ? EWOULDBLOCK : side_thread_start(&attempt->side);
	if (!LIST_EMPTY(&abandoned))
		patience_ms = SHORT_PATIENCE_MS;
	if (!error && !side_thread_join(&attempt->side, "SD", patience_ms)) {
		LIST_INSERT_HEAD(&abandoned, attempt, link);
		errno = EWOULDBLOCK;
		return -1;
	}
	if (!error) {
		fd = attempt->fd;
		error = attempt->error;
	}
	free_attempt(attempt);
	errno = error;
	return fd;
}

FILE *mmap_lock_read(uint32_t pid, const char *path, unsigned int patience_ms)
{
	int fd = open_patiently(pid, xasprintf("%s", path), true, patience_ms);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (fd >= 0 && !file)
		close(fd);
	return file;
}

int mmap_lock_open_mapped(uint32_t pid, uint64_t start, uint64_t end, unsigned int patience_ms)
{
	return open_patiently(pid,
			      xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end),
			      false, patience_ms);
}
