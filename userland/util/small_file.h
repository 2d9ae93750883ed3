/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files of a line or so, as in /proc and /sys. */
#ifndef UTIL_SMALL_FILE_H
#define UTIL_SMALL_FILE_H

#include <stdbool.h>
#include <sys/types.h>

/* Read up to @size - 1 bytes, and add a NUL. Returns their number, or -1 with @text empty. */
ssize_t read_small_file(const char *path, char *text, size_t size);
/* Is @text among the file's first 255 bytes? */
bool small_file_has(const char *path, const char *text);

#endif
