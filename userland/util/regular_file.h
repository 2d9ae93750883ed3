/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading files whose paths others control. */
#ifndef UTIL_REGULAR_FILE_H
#define UTIL_REGULAR_FILE_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Open the file behind the O_PATH @handle, which may be -1, and close that. A device or a pipe is
 * never opened. Returns -1 on failure.
 */
int open_regular(int handle, struct stat *status);
/* Are these of one file, which was not written in between? */
bool is_unchanged(const struct stat *before, const struct stat *now);

#endif
