/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wrappers: an application's functions that only take or release a lock for their caller. */
#ifndef CAPTURE_WRAPPERS_H
#define CAPTURE_WRAPPERS_H

#include "capture/capture.h"

#define WRAPPERS_VARIABLE "KONTEND_WRAPPERS"

/*
 * From now on, in the whole process, what matches one of these comma-separated patterns of the
 * shell is a wrapper too. Those in WRAPPERS_VARIABLE always are.
 */
void wrappers_add(const char *patterns);

/* Is the file at @path glibc's or musl's C library? */
bool is_c_library(const char *path);
/* @name is a demangled function, or what frame_label() gives for a frame without one. */
bool is_wrapper(const char *name);
/* How many of @frames, from the first, are wrappers. It is 0 if no caller follows them. */
size_t wrappers_count(const struct capture *capture, const uint32_t *frames, size_t count);
/* Let @site's stacks start at their callers. The waiter's also names a lock that a wrapper had. */
void wrappers_skip(struct capture *capture, struct capture_site *site);

#endif
