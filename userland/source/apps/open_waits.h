/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The waits that an application's threads are in. Those that are listed join the pending period. */
#ifndef SOURCE_APPS_OPEN_WAITS_H
#define SOURCE_APPS_OPEN_WAITS_H

#include "source/apps/app.h"

/*
 * Pass to @sink the waits that were open at @time_ns, or without @all only note that they were.
 * One whose thread has died in it is passed once in either case, as it was when last noted.
 */
void open_waits_look(struct app *app, uint64_t time_ns, bool all, struct capture_sink *sink);

#endif
