/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wrappers: an application's functions that only pass on their caller's wish for a lock. */
#ifndef CAPTURE_WRAPPERS_H
#define CAPTURE_WRAPPERS_H

#include "capture/capture.h"

#define WRAPPERS_VARIABLE "KONTEND_WRAPPERS"

/*
 * From now on, in the whole process, what matches one of these comma-separated patterns of the
 * shell is a wrapper too. Those in WRAPPERS_VARIABLE always are.
 */
void wrappers_add(const char *patterns);

/* @name is a demangled function, or what frame_label() gives for a frame without one. */
bool is_wrapper(const char *name);
/* How many of @frames, from the first, are wrappers. It is 0 if no caller follows them. */
size_t wrappers_count(const struct capture *capture, const uint32_t *frames, size_t count);
/* Let @site's stack start at its caller, which also names a lock that a wrapper had named. */
void wrappers_skip(struct capture *capture, struct capture_site *site);

#endif
