// SPDX-License-Identifier: GPL-2.0-only
/*
 * The "server" of the manual's examples, which runs until it is killed. Its workers need a mutex
 * that its logger holds while it writes to server.log, so whoever holds up that file stalls them.
 */
#include <err.h>
#include <fcntl.h>
#include <kontend/trace.h>
#include <pthread.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noipa))
#define NR_WORKERS 4
#define PAUSE_US 10000

KONTEND_TIMER_QUIET(write, "writing to the log");

static pthread_mutex_t orders_lock = PTHREAD_MUTEX_INITIALIZER;
static long orders, logged_orders;

static OUT_OF_LINE void place_order(void)
{
	KONTEND_SCOPE("request");

	pthread_mutex_lock(&orders_lock);
	orders++;
	pthread_mutex_unlock(&orders_lock);
}

static OUT_OF_LINE long write_log(int fd)
{
	pthread_mutex_lock(&orders_lock);
	KONTEND_TIMER_BEGIN(write);
	if (pwrite(fd, &orders, sizeof(orders), 0) < 0)
		err(1, "server.log");
	KONTEND_TIMER_END(write);
	logged_orders = orders;
	pthread_mutex_unlock(&orders_lock);
	return logged_orders;
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	while (!usleep(PAUSE_US))
		place_order();
	return NULL;
}

static void *keep_log(void *unused)
{
	int fd = open("server.log", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "server.log");
	pthread_setname_np(pthread_self(), "logger");
	while (!usleep(PAUSE_US))
		kontend_log("logged %ld orders", write_log(fd));
	return NULL;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i <= NR_WORKERS; i++)
		if (pthread_create(&thread, NULL, i < NR_WORKERS ? work : keep_log, NULL))
			errx(1, "cannot start a thread");
	return pthread_join(thread, NULL);
}
