/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files of a line or so, as in /proc and /sys. */
#ifndef UTIL_SMALL_FILE_H
#define UTIL_SMALL_FILE_H

#include <stdbool.h>
#include <string.h>

#include "os/read_text.h"

/* Is @text among the file's first 255 bytes? */
static inline bool small_file_has(const char *path, const char *text)
{
	char start[256];

	return kontend_read_text(path, start, sizeof(start)) > 0 && strstr(start, text);
}

#endif
