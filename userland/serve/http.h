/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unprivileged half of serve. Every failure is explained before it is returned. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "serve/collector.h"
#include "serve/hosts.h"

struct http_server {
	/* Set these before http_start(). */
	const struct collector *collector;
	const struct hosts *hosts;
	/* private: */
	struct MHD_Daemon *daemon;
};

/* Answer on @socket, which the server then owns, in threads of its own. False on failure. */
bool http_start(struct http_server *server, int socket);
/* Call collector_shut_down() first, or this waits for the running jobs. It need not have started. */
void http_stop(struct http_server *server);

#endif
