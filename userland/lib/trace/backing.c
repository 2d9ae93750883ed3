// SPDX-License-Identifier: LGPL-2.1-or-later
#define _FILE_OFFSET_BITS 64
#include "lib/trace/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layout/ring_file.h"
#include "lib/trace/system.h"

/* The descriptor is moved this high, as a program may count on getting the lowest ones. */
#define LOWEST_FD 100
#define MAX_CLAIM_TRIES 8
#define OLD_SUFFIX ".old"

static int backing_fd = -1;
static struct stat identity;
static char file_path[PATH_MAX + 16]; /* empty for a memfd */
static bool parent_has_file;

/* Growing a file past RLIMIT_FSIZE would kill the program. */
static uint64_t size_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur > APP_MAX_BYTES)
		return APP_MAX_BYTES;
	return limit.rlim_cur;
}

static bool same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_ours(int fd)
{
	struct stat status;

	return fd >= 0 && !fstat(fd, &status) && same_file(&status, &identity);
}

static int move_up(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);

	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

static int create_memfd(void)
{
	int fd = memfd_create(APP_MEMFD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -1;
	if (!ftruncate(fd, size_limit()) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return fd;
	close(fd);
	return -1;
}

/*
 * Rename a ring file that an earlier run left, since it may show why that run died. Returns -ESTALE
 * once that is done, or -EEXIST for a file of any other kind.
 */
static int set_aside(int fd)
{
	static char old_path[sizeof(file_path) + sizeof(OLD_SUFFIX)];
	char magic[sizeof(APP_MAGIC) - 1];

	if (pread(fd, magic, sizeof(magic), 0) != sizeof(magic) ||
	    memcmp(magic, APP_MAGIC, sizeof(magic)) != 0)
		return -EEXIST;
	memcpy(stpcpy(old_path, file_path), OLD_SUFFIX, sizeof(OLD_SUFFIX));
	return rename(file_path, old_path) ? -errno : -ESTALE;
}

/* The file lock lasts as long as the mappings do. -ESTALE: the path now names another file. */
static int lock_empty_file(int fd)
{
	struct stat opened, named;

	if (fstat(fd, &opened))
		return -errno;
	if (!S_ISREG(opened.st_mode))
		return -EEXIST;
	/* Another owner could read the rings, and kill the program by truncating them. */
	if (opened.st_uid != geteuid())
		return -EPERM;
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return -EBUSY;
	if (stat(file_path, &named) || !same_file(&opened, &named))
		return -ESTALE;
	return opened.st_size ? set_aside(fd) : 0;
}

static int open_file(int flags)
{
	return open(file_path, flags | O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW,
		    0600);
}

static int claim_file(void)
{
	int err = -ESTALE;

	for (int tries = 0; err == -ESTALE && tries < MAX_CLAIM_TRIES; tries++) {
		int fd = open_file(O_CREAT);

		if (fd < 0)
			return -errno;
		err = lock_empty_file(fd);
		if (!err)
			return fd;
		close(fd);
	}
	return err;
}

static void append_pid(char *end)
{
	unsigned int pid = getpid(), unit = 1;

	while (pid / unit >= 10)
		unit *= 10;
	for (*end++ = '.'; unit; unit /= 10)
		*end++ = '0' + pid / unit % 10;
	*end = '\0';
}

static int create_file(const char *path)
{
	char *end = stpcpy(file_path, path);
	int fd = parent_has_file ? -EBUSY : claim_file();

	if (fd == -EBUSY) {
		append_pid(end);
		fd = claim_file();
	}
	if (fd >= 0)
		return fd;
	kontend_warn("cannot keep rings in ", file_path, ": ",
		     fd == -EEXIST ? "it is not a ring file" : strerrordesc_np(-fd),
		     "; give " APP_ENV_RING " another path", NULL);
	return -1;
}

uint64_t kontend_backing_create(const char *path)
{
	int fd;

	file_path[0] = '\0';
	fd = *path ? create_file(path) : create_memfd();
	if (fd < 0)
		return 0;
	backing_fd = move_up(fd);
	fstat(backing_fd, &identity);
	return size_limit();
}

int kontend_backing_fd(void)
{
	int fd;

	if (is_ours(backing_fd))
		return backing_fd;
	backing_fd = -1;
	fd = *file_path ? open_file(0) : -1;
	if (is_ours(fd))
		backing_fd = move_up(fd);
	else if (fd >= 0)
		close(fd);
	return backing_fd;
}

bool kontend_backing_reserve(uint64_t offset, uint64_t bytes)
{
	return !*file_path || (offset + bytes <= size_limit() &&
			       !posix_fallocate(kontend_backing_fd(), offset, bytes));
}

void kontend_backing_forget(void)
{
	if (is_ours(backing_fd))
		close(backing_fd);
	backing_fd = -1;
	parent_has_file |= *file_path != '\0';
	file_path[0] = '\0';
}
