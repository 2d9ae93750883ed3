/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unprivileged half of serve. Every failure is explained before it is returned. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "serve/collector.h"

struct MHD_Daemon;

/*
 * A socket that listens on @address: "PORT" on loopback, "HOST:PORT" or "[IPV6]:PORT".
 * Returns -EINVAL if it is none of those, or another negative errno.
 */
int http_listen(const char *address);
/* Answer on @socket, which the result owns, in threads of its own. NULL on failure. */
struct MHD_Daemon *http_start(int socket, struct collector *collector);
/* Call collector_shut_down() first, or this waits for the running jobs. NULL is harmless. */
void http_stop(struct MHD_Daemon *server);

#endif
