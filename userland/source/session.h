/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A session opens the sources that a request needs, and runs the one loop that merges their items
 * into a sink. Every failure but the sink's is explained on standard error before it is returned
 * as a negative errno.
 */
#ifndef SOURCE_SESSION_H
#define SOURCE_SESSION_H

#include "source/request.h"

/* A bounded request's dictionary is reset once it has more entries of one kind than this. */
#define SESSION_DICTIONARY_LIMIT 30000

struct session;

/* Where captures of one machine cover the same time. */
struct overlaps {
	uint64_t shared_ns;
	uint64_t undivided_ns; /* after that time, whose waits were left out for lack of events */
};

/* The caller's part in session_run(). Embed this in the caller's state. */
struct session_driver {
	/*
	 * Called before each step. Returns 0 to go on, 1 to finish, or a negative errno to leave at
	 * once, with no last period.
	 */
	int (*check)(struct session_driver *driver);
	int wake_fd; /* ends a sleep when it is readable, as a signal does; or -1 */
	uint64_t max_sleep_ns; /* between two checks; 0 for no limit */
	bool paused; /* while set, a period ends only if memory would otherwise grow without bound */
};

/*
 * Nothing is measured yet. Items will have the ids of @capture, which must be empty if @request is
 * bounded. -EINVAL from files means that the command line is at fault.
 */
int session_open(struct session **opened, struct capture *capture, const struct request *request);
/* Also unloads the module, if a command loaded it and nothing else uses it. NULL is harmless. */
void session_close(struct session *session);

/* False while there is neither the device nor an instrumented process. */
bool session_sees_anything(const struct session *session);
/* Does the origin keep single waits, and not only their sums? */
bool session_has_waits(const struct session *session);
/* What has been found in the files that were read. */
struct overlaps session_overlaps(const struct session *session);

/* Start measuring. @sink gets what matches the request's filter. */
int session_start(struct session *session, struct capture_sink *sink);
/* The request's command has started as @pid, and has not been reaped. */
int session_set_command(struct session *session, uint32_t pid);
/*
 * Emit periods until the request's duration is over or @driver says so. Then stop, and emit the
 * last period with all that is left. With no @driver, that is the only period.
 */
int session_run(struct session *session, struct session_driver *driver);

/* Start, and run with no driver. The module's open waits can be read repeatedly. */
int session_read(struct session *session, struct capture_sink *sink);
/* Open, read and close. */
int session_read_once(struct capture *capture, const struct request *request,
		      struct capture_sink *sink);

#endif
