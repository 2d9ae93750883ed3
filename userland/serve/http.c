// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define LOOPBACK "127.0.0.1"
#define MAX_PORT 65535
#define MAX_CONNECTIONS 32U
#define IDLE_SECONDS 10U
#define DEFAULT_SECONDS 10U
#define PLAIN_TEXT "text/plain; charset=utf-8"

static int resolve(const char *address, struct addrinfo **found)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	int length = colon ? colon - address : 0, error;
	bool bracketed = length > 2 && address[0] == '[' && colon[-1] == ']';
	char *host;

	if (read_digits(port, strlen(port), MAX_PORT) < 0 || colon == address ||
	    (!bracketed && memchr(address, ':', length))) {
		message("--listen: '%s' is not PORT, HOST:PORT or [IPV6]:PORT; 0.0.0.0:PORT listens on every interface",
			address);
		return -EINVAL;
	}
	host = xasprintf("%.*s", length - 2 * bracketed, address + bracketed);
	error = getaddrinfo(colon ? host : LOOPBACK, port, &hints, found);
	if (error)
		message("--listen: cannot find '%s': %s; give one of this machine's addresses",
			host, gai_strerror(error));
	free(host);
	return error ? -EADDRNOTAVAIL : 0;
}

int http_listen(const char *address)
{
	struct addrinfo *found;
	int fd, on = 1, error = resolve(address, &found);

	if (error)
		return error;
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, MAX_CONNECTIONS)) {
		message("cannot listen on %s: %s; choose another address with --listen", address,
			strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -EADDRNOTAVAIL;
	}
	freeaddrinfo(found);
	return fd;
}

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
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	size_t length;
	char *body;

	switch (collector_ask(collector, job, seconds, fd, &body, &length)) {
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
				   const struct collector *collector)
{
	const char *typed =
		MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
	unsigned int max = collector->max_seconds;
	long seconds = max < DEFAULT_SECONDS ? max : DEFAULT_SECONDS;
	char *text;

	if (typed)
		seconds = read_digits(typed, strlen(typed), max);
	if (seconds > 0)
		return run_job(connection, collector, JOB_PROFILE, seconds);
	text = xasprintf(
		"seconds must be a whole number from 1 to %u (the server's --max-seconds)\n", max);
	return respond(connection, MHD_HTTP_BAD_REQUEST, PLAIN_TEXT, text, strlen(text));
}

static enum MHD_Result route(void *collector, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *upload,
			     size_t *upload_length, void **request)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
	if (!strcmp(path, "/metrics"))
		return run_job(connection, collector, JOB_METRICS, 0);
	if (!strcmp(path, "/pprof/contention"))
		return run_profile(connection, collector);
	return respond_text(connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
			    "kontend serves /metrics and /pprof/contention?seconds=N");
}

static void announce(int socket)
{
	struct sockaddr_storage address = { 0 };
	socklen_t length = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (!getsockname(socket, (struct sockaddr *)&address, &length) &&
	    !getnameinfo((struct sockaddr *)&address, length, host, sizeof(host), port,
			 sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		message(address.ss_family == AF_INET6 ? "serving on http://[%s]:%s" :
							"serving on http://%s:%s",
			host, port);
}

/* Answering in route()'s first call closes the connection afterwards, so none sits idle. */
struct MHD_Daemon *http_start(int socket, struct collector *collector)
{
	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, route, collector, MHD_OPTION_LISTEN_SOCKET, socket,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);

	if (server)
		announce(socket);
	else
		message("cannot start the HTTP server: %s; check the limits on threads and files",
			strerror(errno));
	return server;
}

void http_stop(struct MHD_Daemon *server)
{
	if (server)
		MHD_stop_daemon(server);
}
