// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/profile.h"

#include <errno.h>
#include <poll.h>

#include "formats/pprof.h"
#include "source/session.h"
#include "util/alloc.h"

#define ANONYMOUS_QUERY ((struct query){ .keys = { KEY_STACK, KEY_LOCK, KEY_NODE }, .nr_keys = 3 })

/* A stage that takes the tasks out of every site, so that neither labels nor comments have any. */
struct anonymizer {
	struct capture_sink sink;
	struct capture *capture;
};

static uint32_t anonymous_site(struct capture_sink *sink, uint32_t id)
{
	struct capture *capture = container_of(sink, struct anonymizer, sink)->capture;
	struct capture_site site = *capture_site(capture, id);

	site.waiter = 0;
	site.holder = 0;
	site.holder_state = KONTEND_HOLDER_UNKNOWN;
	return capture_add_site(capture, &site);
}

static int anonymize_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct capture_row copy = *row;

	copy.site = anonymous_site(sink, row->site);
	return sink_row(sink->next, &copy);
}

static int anonymize_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct capture_waiter copy = *waiter;

	copy.site = anonymous_site(sink, waiter->site);
	return sink_waiter(sink->next, &copy);
}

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

int profile_write(FILE *out, struct request request, bool names_tasks, int cancel_fd)
{
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	struct anonymizer anonymizer = {
		.sink = { .next = &summary->sink, .row = anonymize_row, .waiter = anonymize_waiter },
		.capture = capture,
	};
	int error;

	request.wants = WANT_STATS | WANT_WAITERS | WANT_PASSED_TIME;
	request.merges = MERGE_INSTANCES | (names_tasks ? 0 : MERGE_TASKS | MERGE_HOLDERS);
	error = measure(capture, &request, names_tasks ? &summary->sink : &anonymizer.sink,
			cancel_fd);
	if (!error) {
		struct ranking *ranking =
			ranking_new(summary, names_tasks ? &PPROF_QUERY : &ANONYMOUS_QUERY);

		pprof_write(out, ranking);
		ranking_free(ranking);
	}
	summary_free(summary);
	capture_free(capture);
	return error;
}
