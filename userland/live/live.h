/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The running machine as a source. Every failure is explained on standard error
 * before it is returned.
 */
#ifndef LIVE_LIVE_H
#define LIVE_LIVE_H

#include "capture/stream.h"

struct live;

/* Load the module if need be, and set up a recorder, not yet enabled. NULL on failure. */
struct live *live_open(struct capture *capture, const struct kontend_config *config);
/* Also unloads the module, if a command loaded it and nothing else uses it. */
void live_close(struct live *live);

int live_start(struct live *live);
/* Pass on events for up to @timeout_ms; less if a signal arrives or @wake_fd (or -1) is ready. */
int live_wait(struct live *live, struct capture_sink *sink, int timeout_ms, int wake_fd);
/* End a period: pass on and clear its statistics, and list the open waits if @waiters. */
int live_period(struct live *live, struct capture_sink *sink, bool waiters);
/* Stop recording, and end the last period with all that is left and the open waits. */
int live_stop(struct live *live, struct capture_sink *sink);

#endif
