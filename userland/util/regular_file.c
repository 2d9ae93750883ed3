// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/regular_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int open_regular(int handle, struct stat *status)
{
	char link[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (!fstat(handle, status) && S_ISREG(status->st_mode))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

bool is_unchanged(const struct stat *before, const struct stat *now)
{
	return now->st_ino == before->st_ino && now->st_size == before->st_size &&
	       now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}
