/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An application's malloc statistics, which it keeps in the header of its memory. */
#ifndef SOURCE_APPS_MALLOC_H
#define SOURCE_APPS_MALLOC_H

#include <stdbool.h>

#include "layout/ring_file.h"

/*
 * Ask process @pid to publish its malloc statistics, and copy the latest, which are its own
 * claims. False if it has published none yet, or is not instrumented.
 */
bool apps_malloc(uint32_t pid, struct app_malloc *statistics);

#endif
