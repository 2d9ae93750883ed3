/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files of a line or so, as in /proc and /sys. It is safe in a signal handler. */
#ifndef OS_READ_TEXT_H
#define OS_READ_TEXT_H

#include <fcntl.h>
#include <unistd.h>

/* Read the start of a file as a string. Returns its length, or -1 with @text empty. */
static inline ssize_t kontend_read_text(const char *path, char *text, size_t capacity)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, capacity - 1);

	if (fd >= 0)
		close(fd);
	text[length < 0 ? 0 : length] = '\0';
	return length;
}

#endif
