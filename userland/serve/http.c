// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/http.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "serve/connections.h"
#include "serve/listen.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* Beside the slow clients, this leaves room for running jobs and for those that are closing. */
#define MAX_CONNECTIONS (8U * CONNECTIONS_MAX_SLOW)
#define IDLE_SECONDS 10U
#define DEFAULT_SECONDS 10U
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define BROWSER_AGENT "Mozilla/"

/* Frees @body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *type, char *body, size_t length)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(length, body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response) {
		free(body);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	/* With this, pprof shows its user the body of an error. */
	if (status != MHD_HTTP_OK)
		MHD_add_response_header(response, "X-Go-Pprof", "1");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result respond_text(struct MHD_Connection *connection, unsigned int status,
				    const char *text)
{
	return respond(connection, status, PLAIN_TEXT, xasprintf("%s\n", text), strlen(text) + 1);
}

static enum MHD_Result run_job(struct MHD_Connection *connection, const struct collector *collector,
			       enum job job, unsigned int seconds)
{
	size_t length;
	char *body;
	int error;

	connections_begin_job(connection);
	error = collector_ask(collector, job, seconds, connections_fd(connection), &body, &length);
	connections_end_job(connection);
	switch (error) {
	case 0:
		return respond(connection, MHD_HTTP_OK,
			       job == JOB_METRICS ? "text/plain; version=0.0.4; charset=utf-8" :
						    "application/octet-stream",
			       body, length);
	case -EBUSY:
		return respond_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				    "too many such requests are running; try again later");
	case -ECANCELED:
		return MHD_NO;
	default:
		return respond_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
				    "the measurement failed; the server's log says why");
	}
}

static enum MHD_Result run_profile(struct MHD_Connection *connection,
				   const struct collector *collector, enum job job)
{
	const char *typed =
		MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
	unsigned int max = collector->max_seconds;
	long seconds = max < DEFAULT_SECONDS ? max : DEFAULT_SECONDS;
	char *text;

	if (typed)
		seconds = read_digits(typed, strlen(typed), max);
	if (seconds > 0)
		return run_job(connection, collector, job, seconds);
	text = xasprintf(
		"seconds must be a whole number from 1 to %u (the server's --max-seconds)\n", max);
	return respond(connection, MHD_HTTP_BAD_REQUEST, PLAIN_TEXT, text, strlen(text));
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Some browsers let a page change the agent's name, but they send their languages regardless. */
static bool is_browser(struct MHD_Connection *connection)
{
	const char *agent = header(connection, MHD_HTTP_HEADER_USER_AGENT) ?: "";

	return !strncmp(agent, BROWSER_AGENT, strlen(BROWSER_AGENT)) ||
	       header(connection, MHD_HTTP_HEADER_ACCEPT_LANGUAGE);
}

static enum MHD_Result route(void *data, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *upload,
			     size_t *upload_length, void **request)
{
	const struct http_server *server = data;
	const struct collector *collector = server->collector;

	if (!hosts_allow(server->hosts, header(connection, MHD_HTTP_HEADER_HOST),
			 is_browser(connection)))
		return respond_text(
			connection, MHD_HTTP_FORBIDDEN,
			"this server does not go by that name; use its address, or start it with --allow-host NAME");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
	if (!strcmp(path, "/metrics"))
		return run_job(connection, collector, JOB_METRICS, 0);
	if (!strcmp(path, "/pprof/contention"))
		return run_profile(connection, collector, JOB_PROFILE);
	if (!strcmp(path, "/pprof/holders"))
		return run_profile(connection, collector, JOB_HOLDERS_PROFILE);
	return respond_text(
		connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
		"kontend serves /metrics and /pprof/contention?seconds=N, or /pprof/holders likewise");
}

/* Answering in route()'s first call closes the connection afterwards, so none sits idle. */
bool http_start(struct http_server *server, int socket)
{
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, route, server, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_NOTIFY_CONNECTION, connections_notify, NULL, MHD_OPTION_END);

	if (server->daemon)
		listen_announce(socket);
	else
		message("cannot start the HTTP server: %s; check the limits on threads and files",
			strerror(errno));
	return server->daemon;
}

void http_stop(struct http_server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
}
