// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A request is one packet, which carries a socket for the reply. A worker gives up when the
 * other end of that closes, and the collector ends when the requests do. Neither heeds the
 * signals that end the server, so the module is never left behind by a Ctrl-C.
 */
#include "serve/collector.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve/metrics.h"
#include "serve/profile.h"
#include "source/module/device.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/memstream.h"
#include "util/message.h"
#include "util/privileges.h"
#include "util/units.h"

/* Each profile takes one of the module's few recorders. */
#define MAX_WORKERS 2
/* The counters by lock are at most one period old. */
#define PERIOD_NS NS_PER_SECOND

/* The state of the child. */
struct collecting {
	struct session_driver driver;
	const struct collector *collector;
	struct hot_locks *hot;
	struct concealer concealer;
	struct resident_locks resident;
	pid_t workers[MAX_WORKERS];
	bool is_ready; /* the other half has been told so */
};

struct job_request {
	uint32_t job;
	uint32_t seconds;
};

/* The body follows. */
struct reply {
	int64_t error;
	uint64_t length;
};

struct packet {
	struct job_request request;
	struct iovec vector;
	struct msghdr header;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(sizeof(size_t))));
};

static void packet_init(struct packet *packet)
{
	*packet = (struct packet){
		.vector = { .iov_base = &packet->request, .iov_len = sizeof(packet->request) },
		.header = { .msg_iov = &packet->vector,
			    .msg_iovlen = 1,
			    .msg_control = packet->control,
			    .msg_controllen = sizeof(packet->control) },
	};
}

static bool send_request(int socket, struct job_request request, int reply_fd)
{
	struct cmsghdr *control;
	struct packet packet;

	packet_init(&packet);
	packet.request = request;
	control = CMSG_FIRSTHDR(&packet.header);
	control->cmsg_len = CMSG_LEN(sizeof(reply_fd));
	control->cmsg_level = SOL_SOCKET;
	control->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(control), &reply_fd, sizeof(reply_fd));
	return sendmsg(socket, &packet.header, MSG_NOSIGNAL) == sizeof(request);
}

/* Returns the reply's socket, or -1 at the end of the requests or at a bad one. */
static int receive_request(const struct collector *collector, struct job_request *request)
{
	struct cmsghdr *control;
	struct packet packet;
	int reply_fd;

	packet_init(&packet);
	if (recvmsg(collector->socket, &packet.header, 0) != sizeof(*request))
		return -1;
	*request = packet.request;
	control = CMSG_FIRSTHDR(&packet.header);
	if (!control || control->cmsg_type != SCM_RIGHTS ||
	    control->cmsg_len != CMSG_LEN(sizeof(reply_fd)) || request->job >= NR_JOBS ||
	    request->seconds > collector->max_seconds)
		return -1;
	memcpy(&reply_fd, CMSG_DATA(control), sizeof(reply_fd));
	return reply_fd;
}

static void send_reply(int fd, int error, const char *body, size_t length)
{
	struct reply reply = { .error = error, .length = length };

	if (send(fd, &reply, sizeof(reply), MSG_NOSIGNAL) == sizeof(reply))
		send(fd, body, length, MSG_NOSIGNAL);
}

/* Whoever serves a process's waits has chosen to show its names. */
static unsigned int concealed_in_own_waits(const struct collector *collector)
{
	return collector->concealed &
	       ~(request_has_targets(&collector->request) ? CONCEAL_APPS : 0);
}

static void answer_scrape(struct collecting *state, int reply_fd)
{
	/* The other half is waiting for the reply, but must not be able to hold up the counting. */
	const struct timeval patience = { .tv_sec = 5 };
	size_t length;
	char *body;
	FILE *out = xopen_memstream(&body, &length);
	int error = metrics_write_served(out, state->collector->most_locks,
					 request_types(&state->collector->request), state->hot,
					 &state->resident);

	xclose_memstream(out);
	setsockopt(reply_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	send_reply(reply_fd, error ? -EIO : 0, body, length);
	free(body);
}

/* The reply's socket turns readable when the other half stops waiting for the profile. */
static _Noreturn void run_worker(const struct collector *collector, struct job_request job,
				 int reply_fd)
{
	bool of_holders = job.job == JOB_HOLDERS_PROFILE;
	/* A holder can be any process, and not only one whose waits are served. */
	unsigned int concealed = of_holders ? collector->concealed :
					      concealed_in_own_waits(collector);
	int error = privileges_limit(~CAPABILITY(CAP_SYS_MODULE));
	struct request request = collector->request;
	size_t length;
	char *body;
	FILE *out = xopen_memstream(&body, &length);

	close(collector->socket);
	/* A duration of 0 would mean no limit. */
	request.duration_ns = job.seconds * NS_PER_SECOND ?: 1;
	if (!error)
		error = profile_write(out, request, of_holders, concealed, reply_fd);
	xclose_memstream(out);
	send_reply(reply_fd, error ? -EIO : 0, body, length);
	_exit(EXIT_SUCCESS);
}

static pid_t *find_free_worker(pid_t *workers)
{
	for (size_t i = 0; i < MAX_WORKERS; i++)
		if (workers[i] && waitpid(workers[i], NULL, WNOHANG))
			workers[i] = 0;
	for (size_t i = 0; i < MAX_WORKERS; i++)
		if (!workers[i])
			return &workers[i];
	return NULL;
}

static void start_profile(struct collecting *state, struct job_request job, int reply_fd)
{
	pid_t *worker = find_free_worker(state->workers);
	pid_t pid = worker ? fork() : -1;

	if (pid < 0)
		send_reply(reply_fd, -EBUSY, NULL, 0);
	else if (!pid)
		run_worker(state->collector, job, reply_fd);
	else
		*worker = pid;
}

/* This takes one request at a time, so that no flood of them keeps the session from its work. */
static int take_request(struct session_driver *driver)
{
	struct collecting *state = container_of(driver, struct collecting, driver);
	struct pollfd requests = { .fd = driver->wake_fd, .events = POLLIN };
	struct job_request request;
	int reply_fd;

	/* The first period tells whether the kernel's side is there. */
	if (!state->is_ready && state->hot->has_period)
		state->is_ready = send(driver->wake_fd, "", 1, MSG_NOSIGNAL) == 1;
	if (poll(&requests, 1, 0) <= 0)
		return 0;
	reply_fd = receive_request(state->collector, &request);
	if (reply_fd < 0)
		return -ECANCELED;
	if (request.job == JOB_METRICS)
		answer_scrape(state, reply_fd);
	else
		start_profile(state, request, reply_fd);
	close(reply_fd);
	return 0;
}

/* What it takes to open the device, name things, read applications and unload the module. */
static uint64_t needed_capabilities(void)
{
	uint64_t device = CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_SYSLOG);
	uint64_t needed = device | CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_SYS_PTRACE);

	if ((privileges_held() & device) != device)
		needed |= CAPABILITY(CAP_SYS_ADMIN);
	if (geteuid())
		needed |= CAPABILITY(CAP_DAC_OVERRIDE);
	if (device_unloads_on_close())
		needed |= CAPABILITY(CAP_SYS_MODULE);
	return needed;
}

/* Returns -ECANCELED at the end of the requests, or another negative errno after a message. */
static int collect(struct collecting *state, struct capture *capture)
{
	struct request request = state->collector->request;
	struct capture_sink *sink = concealer_init(
		&state->concealer, capture, concealed_in_own_waits(state->collector) & CONCEAL_APPS,
		&state->hot->sink);
	struct session *session;
	int error;

	request.wants = WANT_STATS | WANT_PERIOD_WAITERS | WANT_PASSED_TIME;
	request.merges = MERGE_TASKS | MERGE_HOLDERS | MERGE_INSTANCES;
	request.period_ns = PERIOD_NS;
	request.first_period_ns = 1;
	request.bounded = true;
	error = session_open(&session, capture, &request);
	if (!error)
		error = privileges_limit(needed_capabilities());
	if (!error)
		error = session_start(session, sink);
	if (!error)
		error = session_run(session, &state->driver);

	/* The module can be unloaded only once nobody else has the device open. */
	close(state->collector->socket);
	for (size_t i = 0; i < MAX_WORKERS; i++)
		if (state->workers[i])
			waitpid(state->workers[i], NULL, 0);
	resident_locks_destroy(&state->resident);
	session_close(session);
	return error;
}

static _Noreturn void run_collector(const struct collector *collector)
{
	static const int ignored[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct capture *capture = capture_new();
	struct collecting state = {
		.driver = { .check = take_request, .wake_fd = collector->socket },
		.collector = collector,
		.hot = hot_locks_new(capture, collector->most_locks),
		.resident.concealed = collector->concealed & CONCEAL_APPS,
	};

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	_exit(collect(&state, capture) == -ECANCELED ? EXIT_SUCCESS : EXIT_FAILURE);
}

int collector_start(struct collector *collector, int unwanted_fd)
{
	int ends[2];
	char ready;

	/* An ignored SIGCHLD is inherited, and would hide every child's end. */
	signal(SIGCHLD, SIG_DFL);
	collector->pid = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ?: fork();
	if (collector->pid < 0) {
		message("cannot start the collecting process: %s", strerror(errno));
		return -EAGAIN;
	}
	collector->socket = ends[!collector->pid];
	close(ends[!!collector->pid]);
	if (!collector->pid) {
		close(unwanted_fd);
		run_collector(collector);
	}
	if (recv(collector->socket, &ready, 1, 0) == 1)
		return 0;
	collector_finish(collector);
	return -EIO;
}

void collector_shut_down(struct collector *collector)
{
	shutdown(collector->socket, SHUT_RDWR);
}

int collector_finish(struct collector *collector)
{
	int status = 0;

	close(collector->socket);
	waitpid(collector->pid, &status, 0);
	if (WIFSIGNALED(status))
		message("the collecting process ended: %s; start 'kontend serve' again",
			strsignal(WTERMSIG(status)));
	return status ? -EIO : 0;
}

static int receive_reply(const struct collector *collector, int reply_fd, int client_fd,
			 char **body, size_t *length)
{
	struct pollfd fds[] = { { .fd = reply_fd, .events = POLLIN },
				{ .fd = client_fd, .events = POLLRDHUP },
				{ .fd = collector->socket, .events = POLLRDHUP } };
	struct reply reply;

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0)
		if (errno != EINTR)
			return -EIO;
	if (!fds[0].revents)
		return -ECANCELED;
	if (recv(reply_fd, &reply, sizeof(reply), MSG_WAITALL) != sizeof(reply))
		return -EIO;
	if (reply.error)
		return reply.error;
	*length = reply.length;
	*body = xcalloc(reply.length, 1);
	if (recv(reply_fd, *body, reply.length, MSG_WAITALL) == (ssize_t)reply.length)
		return 0;
	free(*body);
	return -EIO;
}

int collector_ask(const struct collector *collector, enum job job, unsigned int seconds,
		  int client_fd, char **body, size_t *length)
{
	int ends[2], error = -ECANCELED;
	bool sent;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return -EBUSY;
	sent = send_request(collector->socket, (struct job_request){ job, seconds }, ends[1]);
	close(ends[1]);
	/* A client that only stops sending still wants its answer, so quick jobs always finish. */
	if (sent)
		error = receive_reply(collector, ends[0], job != JOB_METRICS ? client_fd : -1, body,
				      length);
	close(ends[0]);
	return error;
}
