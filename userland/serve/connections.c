// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/connections.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "util/alloc.h"

struct client {
	TAILQ_ENTRY(client) link;
	bool is_queued;
	int fd;
};

/* The clients that the server is waiting for, oldest first. The mutex protects both. */
static TAILQ_HEAD(, client) queue = TAILQ_HEAD_INITIALIZER(queue);
static unsigned int nr_queued;
static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;

static void dequeue_locked(struct client *client)
{
	if (!client->is_queued)
		return;
	TAILQ_REMOVE(&queue, client, link);
	client->is_queued = false;
	nr_queued--;
}

static void dequeue(struct client *client)
{
	pthread_mutex_lock(&queue_mutex);
	dequeue_locked(client);
	pthread_mutex_unlock(&queue_mutex);
}

/* libmicrohttpd closes a socket only after connections_notify() has dequeued its client. */
static void enqueue(struct client *client)
{
	pthread_mutex_lock(&queue_mutex);
	if (nr_queued == CONNECTIONS_MAX_SLOW) {
		struct client *oldest = TAILQ_FIRST(&queue);

		shutdown(oldest->fd, SHUT_RDWR);
		dequeue_locked(oldest);
	}
	TAILQ_INSERT_TAIL(&queue, client, link);
	client->is_queued = true;
	nr_queued++;
	pthread_mutex_unlock(&queue_mutex);
}

int connections_fd(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void connections_notify(void *unused, struct MHD_Connection *connection, void **context,
			enum MHD_ConnectionNotificationCode code)
{
	struct client *client = *context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		client = xcalloc(1, sizeof(*client));
		client->fd = connections_fd(connection);
		*context = client;
		enqueue(client);
	} else {
		dequeue(client);
		free(client);
	}
}

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

void connections_begin_job(struct MHD_Connection *connection)
{
	dequeue(client_of(connection));
}

void connections_end_job(struct MHD_Connection *connection)
{
	enqueue(client_of(connection));
}
