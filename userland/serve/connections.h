/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Room for the next connection. libmicrohttpd times out only silent clients, and its limit for
 * each address cannot tell local users apart. So when too many clients are taking their time to
 * send a request or to read a reply, the one that has taken longest is cut off.
 */
#ifndef SERVE_CONNECTIONS_H
#define SERVE_CONNECTIONS_H

#include <microhttpd.h>

#define CONNECTIONS_MAX_SLOW 64

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void connections_notify(void *unused, struct MHD_Connection *connection, void **context,
			enum MHD_ConnectionNotificationCode code);

/* Between these two, the client is waiting for us, and is not cut off. */
void connections_begin_job(struct MHD_Connection *connection);
void connections_end_job(struct MHD_Connection *connection);

int connections_fd(struct MHD_Connection *connection);

#endif
