/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding out whether a read would hang, without hanging. */
#ifndef UTIL_READ_TIMEOUT_H
#define UTIL_READ_TIMEOUT_H

#include <stdbool.h>

/*
 * Does reading @path block for longer than @timeout_ms? Some files in /proc wait for a lock in
 * a way that only a fatal signal ends, so a child tries it.
 */
bool read_would_block(const char *path, int timeout_ms);

#endif
