/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The running machine as a source. Every failure but a sink's is explained on
 * standard error before it is returned, as NULL or a negative errno.
 */
#ifndef SOURCE_LIVE_H
#define SOURCE_LIVE_H

#include "capture/stream.h"
#include "source/module/device.h"

struct counters_options;
struct live;

struct live_request {
	const struct kontend_config *config; /* as for live_open() */
	const struct counters_options *counters; /* NULL to sample none */
	/* These two must outlive the source. */
	const char *node_name; /* NULL for the host name */
	const char *cgroup; /* the path of the configuration's cgroup_id, or NULL */
	/* Also read modules' timers, and the applications that are filtered for or started. */
	bool instrumented;
	bool around_command; /* a command will be started, with the environment as it is then */
	bool expects_apps; /* they are instrumented, even if they never come to record anything */
};

/*
 * Load the module if need be, and set up a recorder, not yet enabled. With a NULL
 * @config there is no recorder, only the device, the node and the names.
 */
struct live *live_open(struct capture *capture, const struct kontend_config *config);
/*
 * The same with more to choose. If there are applications to look for, it goes on when the
 * device is out of reach: see live_sees_anything().
 */
struct live *live_open_request(struct capture *capture, const struct live_request *request);
/* With no recorder, for live_read_timers(). Never loads the module. */
struct live *live_open_loaded(struct capture *capture);
/* Attach to the resident recorder, for live_read_resident(). Never loads the module. */
struct live *live_open_resident(struct capture *capture);
/* Also unloads the module, as device_close() does. NULL is harmless. */
void live_close(struct live *live);

/*
 * Between two periods, go on with an empty @capture in place of the old one, which
 * the caller may then free: a dictionary only grows.
 */
void live_renew(struct live *live, struct capture *capture);

/* The device lasts until live_close(), and may be NULL. */
struct kontend *live_device(const struct live *live);
/* False while there is neither the device nor an instrumented process. */
bool live_sees_anything(const struct live *live);

int live_start(struct live *live);
/* The command has started as @pid, and has not been reaped. */
int live_set_command(struct live *live, uint32_t pid);
/*
 * Pass on events for up to @timeout_ms; less if a signal arrives or @wake_fd (or -1)
 * is ready. Spend all idle time here: it also empties the kernel's small tables.
 */
int live_wait(struct live *live, struct capture_sink *sink, int timeout_ms, int wake_fd);
/* End a period: pass on and clear its statistics, and list the open waits if @waiters. */
int live_period(struct live *live, struct capture_sink *sink, bool waiters);
/* Stop recording, and end the last period with all that is left and the open waits. */
int live_stop(struct live *live, struct capture_sink *sink);

/* Pass the kernel's open waits to @sink->waiter(). A recorder's filters apply, if any. */
int live_waiters(struct live *live, struct capture_sink *sink);
/*
 * Pass on, as one period, the resident recorder's statistics since they were last
 * cleared. After a failure the sink still has all that was cleared.
 */
int live_read_resident(struct live *live, struct capture_sink *sink, bool clear, bool waiters);
/* Pass on the events that its rings hold now, in no period. */
int live_read_resident_events(struct live *live, struct capture_sink *sink);
/* Do its rings take lock waits, and not only annotations? */
bool live_keeps_waits(const struct live *live);
/* Pass on, as one period, all that modules' timers have measured. */
int live_read_timers(struct live *live, struct capture_sink *sink);

#endif
