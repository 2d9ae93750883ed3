// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/profile.h"

#include <errno.h>
#include <poll.h>

#include "formats/pprof.h"
#include "serve/conceal.h"
#include "source/session.h"
#include "util/alloc.h"

#define ANONYMOUS_QUERY ((struct query){ .keys = { KEY_STACK, KEY_LOCK, KEY_NODE }, .nr_keys = 3 })

static int check_cancelled(struct session_driver *driver)
{
	struct pollfd cancel = { .fd = driver->wake_fd, .events = POLLIN };

	return poll(&cancel, 1, 0) > 0 ? -ECANCELED : 0;
}

static int measure(struct capture *capture, const struct request *request,
		   struct capture_sink *sink, int cancel_fd)
{
	struct session_driver driver = { .check = check_cancelled, .wake_fd = cancel_fd };
	struct session *session;
	int error = session_open(&session, capture, request);

	if (!error)
		error = session_start(session, sink);
	if (!error)
		error = session_run(session, &driver);
	session_close(session);
	return error;
}

int profile_write(FILE *out, struct request request, bool of_holders, unsigned int concealed,
		  int cancel_fd)
{
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	bool names_tasks = !(concealed & CONCEAL_TASKS);
	struct query query = names_tasks ? PPROF_QUERY : ANONYMOUS_QUERY;
	struct concealer concealer;
	int error;

	request.wants = WANT_STATS | WANT_WAITERS | WANT_PASSED_TIME;
	request.merges = MERGE_INSTANCES | (names_tasks ? 0 : MERGE_TASKS | MERGE_HOLDERS);
	if (of_holders) {
		request.merges &= ~MERGE_HOLDERS;
		query_turn_to_holders(&query);
	}
	error = measure(capture, &request,
			concealer_init(&concealer, capture, concealed, &summary->sink), cancel_fd);
	if (!error) {
		struct ranking *ranking = ranking_new(summary, &query);

		pprof_write(out, ranking);
		ranking_free(ranking);
	}
	summary_free(summary);
	capture_free(capture);
	return error;
}
