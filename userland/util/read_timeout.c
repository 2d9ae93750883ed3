// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/read_timeout.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void read_and_close(const char *path, int done_fd)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char byte;

	if (fd >= 0)
		(void)!read(fd, &byte, 1);
	close(done_fd);
	_exit(0);
}

bool read_would_block(const char *path, int timeout_ms)
{
	struct pollfd closed = { .events = POLLIN };
	bool blocks;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	child = fork();
	if (!child)
		read_and_close(path, ends[1]);
	close(ends[1]);
	closed.fd = ends[0];
	blocks = child > 0 && !TEMP_FAILURE_RETRY(poll(&closed, 1, timeout_ms));
	if (blocks)
		kill(child, SIGKILL);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	close(ends[0]);
	return blocks;
}
