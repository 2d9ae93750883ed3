// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/small_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

ssize_t read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t bytes = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[bytes < 0 ? 0 : bytes] = '\0';
	return bytes;
}

bool small_file_has(const char *path, const char *text)
{
	char start[256];

	return read_small_file(path, start, sizeof(start)) > 0 && strstr(start, text);
}
