// SPDX-License-Identifier: GPL-2.0-only
/* An instrumented program whose events are known in advance, for testing what reads them. */
#include <err.h>
#include <kontend/trace.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "fixture/driver.h"
#include "helpers/rival.h"
#include "lib/trace/backing.h"
#include "lib/trace/memory.h"

#define MAX_THREADS 100
#define WAIT_NS 1000

KONTEND_TIMER_QUIET(step, "one step");

static int the_lock;

static void inner(void)
{
	KONTEND_FUNCTION();

	kontend_log("two deep");
	kontend_log_entry(KONTEND_NAME("pair"), 7, 8);
}

static void outer(void)
{
	KONTEND_FUNCTION();

	kontend_log("one deep");
	inner();
}

static void calls(unsigned long count)
{
	outer();
	kontend_log_message(KONTEND_NAME("packet"), "a\033b", 3);
	KONTEND_COUNTER_SET("level", -4);
	kontend_log("at the top");
}

/* Step i is a message, an entry, and a measurement of a millisecond. */
static void steps(unsigned long count)
{
	static __thread unsigned long done;

	for (; count; count--, done++) {
		kontend_log("step %lu", done);
		kontend_log_entry(KONTEND_NAME("number"), done, ~done);
		KONTEND_TIMER_ADD(step, 1000000);
	}
}

static void *stepper(void *count)
{
	prctl(PR_SET_NAME, "stepper");
	steps((uintptr_t)count);
	return NULL;
}

static pthread_t start_thread(void *(*function)(void *), uintptr_t argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, (void *)argument))
		errx(1, "cannot start a thread");
	return thread;
}

/* A thread that takes @count steps and exits. */
static void thread(unsigned long count)
{
	pthread_join(start_thread(stepper, count), NULL);
}

/* Threads of one step each, many at a time. */
static void threads(unsigned long count)
{
	pthread_t running[MAX_THREADS];

	for (unsigned long i = 0; i < count + MAX_THREADS; i++) {
		if (i >= MAX_THREADS)
			pthread_join(running[i % MAX_THREADS], NULL);
		if (i < count)
			running[i % MAX_THREADS] = start_thread(stepper, 1);
	}
}

/* Each child logs, and every other one goes on to take a step in a new program. */
static void forks(unsigned long count)
{
	for (unsigned long i = 0; i < count; i++) {
		if (!fork()) {
			kontend_log("child %lu", i);
			if (i % 2)
				execl("/proc/self/exe", "tell", "steps", "1", NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

/* The actions that follow are a child's. */
static void descend(unsigned long unused)
{
	if (fork()) {
		wait(NULL);
		exit(0);
	}
}

/* As a daemon does. */
static void close_from(unsigned long fd)
{
	closefrom(fd);
}

static void waits(unsigned long count)
{
	while (count--)
		kontend_lock_waited(&the_lock, WAIT_NS, 0);
}

/* As waits(), while the parent is stopped. */
static void unseen_waits(unsigned long count)
{
	kill(getppid(), SIGSTOP);
	waits(count);
	kill(getppid(), SIGCONT);
}

/* The application, a module, and a kernel lock take turns, all in the interval "turns". */
static void turns(unsigned long count)
{
	int module = open("/proc/kontend_annotated", O_WRONLY);

	KONTEND_SCOPE("turns");
	for (unsigned long i = 0; i < count; i++) {
		struct fixture_request request = { .mode = FIXTURE_PASS_QUEUED, .rounds = 1 };

		kontend_log_entry(KONTEND_NAME("first"), i, 0);
		if (fixture_run(FIXTURE_PASS, &request))
			errx(1, "the fixture refuses");
		kontend_log_entry(KONTEND_NAME("third"), i, 0);
		if (dprintf(module, "long_messages 1") < 0)
			err(1, "/proc/kontend_annotated");
		/* The next turn is on the other CPU. */
		pin_thread(0, i % 2);
	}
}

static pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER;
static pid_t rival;

/* Closing the result unlocks the file. */
static int lock_file(pid_t *arrival)
{
	int fd = open("the_file", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (arrival)
		rival_arrives(arrival);
	if (flock(fd, LOCK_EX))
		err(1, "the_file");
	return fd;
}

static void *take_mutex(void *unused)
{
	rival_arrives(&rival);
	pthread_mutex_lock(&the_mutex);
	pthread_mutex_unlock(&the_mutex);
	return NULL;
}

static void *take_mutex_in_interval(void *unused)
{
	KONTEND_SCOPE("query");

	return take_mutex(NULL);
}

static void *take_file_in_interval(void *unused)
{
	KONTEND_SCOPE("commit");

	close(lock_file(&rival));
	return NULL;
}

static void keep_mutex_from(void *(*taker)(void *))
{
	pthread_t thread;

	rival = 0;
	pthread_mutex_lock(&the_mutex);
	thread = start_thread(taker, 0);
	rival_await_futex(&rival, &the_mutex, sizeof(the_mutex));
	pthread_mutex_unlock(&the_mutex);
	pthread_join(thread, NULL);
}

/*
 * Waits that only the module sees: @count for a mutex in the interval "query", as many for a file
 * in "commit", and one for the mutex in none. Their holder is in an interval of its own.
 */
static void sleeps(unsigned long count)
{
	KONTEND_SCOPE("holding");

	keep_mutex_from(take_mutex);
	while (count--) {
		int fd = lock_file(NULL);
		pthread_t thread;

		keep_mutex_from(take_mutex_in_interval);
		rival = 0;
		thread = start_thread(take_file_in_interval, 0);
		rival_await_call(&rival, SYS_flock, NULL, 0);
		close(fd);
		pthread_join(thread, NULL);
	}
}

/* Random words all over the memory, for some time, as a stray pointer would write them. */
static void scribble(unsigned long seed)
{
	size_t bytes = kontend_memory()->used_bytes, count = bytes / sizeof(uint64_t);
	uint64_t *words = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, kontend_backing_fd(), 0);

	if (words == MAP_FAILED)
		err(1, "mmap");
	srandom(seed);
	for (int round = 0; round < 100; round++) {
		for (size_t i = 0; i < count / 50; i++)
			words[random() % count] = (uint64_t)random() << random() % 34;
		usleep(1000);
	}
	_exit(0);
}

static void claim_all(unsigned long count)
{
	kontend_memory()->used_bytes = UINT64_MAX;
	_exit(0);
}

static void cut(unsigned long bytes)
{
	if (ftruncate(kontend_backing_fd(), bytes))
		err(1, "ftruncate");
	usleep(200000);
	_exit(0);
}

static void send_to_reader(int fd, bool with_token)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	const char *address = getenv(APP_ENV_READER) ?: ":", *token = strrchr(address, ':') + 1;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0), length = token - 1 - address;
	struct {
		struct cmsghdr header;
		int fd;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, fd };
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ (char *)token, strlen(token) - !with_token },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(name.sun_path + 1, address, length);
	if (connect(connection, (void *)&name,
		    offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    sendmsg(connection, &packet, 0) < 0)
		err(1, APP_ENV_READER);
	close(connection);
}

/* Send the reader, our parent, a socket to ourselves whose last close waits for an hour. */
static void linger(unsigned long with_token)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	static const char filler[65536];

	if (bind(server, (void *)&address, size) || listen(server, 1) ||
	    getsockname(server, (void *)&address, &size) || connect(client, (void *)&address, size))
		err(1, "loopback");
	while (send(client, filler, sizeof(filler), MSG_DONTWAIT) > 0)
		;
	setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 3600 },
		   sizeof(struct linger));
	kill(getppid(), SIGSTOP);
	send_to_reader(client, with_token);
	close(client);
	kill(getppid(), SIGCONT);
}

/* Hand over copies of the header, each in a memfd that stays mapped. */
static void copies(unsigned long count)
{
	struct app_header header = *kontend_memory();

	header.used_bytes = header.first_block;
	while (count--) {
		int fd = memfd_create("copy", 0);

		if (write(fd, &header, sizeof(header)) < 0 ||
		    mmap(NULL, sizeof(header), PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
			err(1, "memfd");
		send_to_reader(fd, true);
		close(fd);
	}
}

/* Create the file "ready.N", and wait for "go.N". */
static void pause_at(unsigned long number)
{
	char name[32];

	sprintf(name, "ready.%lu", number);
	close(creat(name, 0644));
	sprintf(name, "go.%lu", number);
	while (access(name, F_OK))
		usleep(10000);
}

static void die(unsigned long number)
{
	raise(number);
}

static const struct action {
	const char *name;
	void (*run)(unsigned long argument);
} actions[] = {
	{ "calls", calls },
	{ "steps", steps },
	{ "thread", thread },
	{ "threads", threads },
	{ "forks", forks },
	{ "waits", waits },
	{ "turns", turns },
	{ "sleeps", sleeps },
	{ "unseen-waits", unseen_waits },
	{ "cut", cut },
	{ "scribble", scribble },
	{ "pause", pause_at },
	{ "claim-all", claim_all },
	{ "die", die },
	{ "linger", linger },
	{ "copies", copies },
	{ "descend", descend },
	{ "close-from", close_from },
	{ NULL },
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i += 2) {
		const struct action *action = actions;

		while (action->name && strcmp(action->name, argv[i]) != 0)
			action++;
		if (!action->name || i + 1 == argc)
			errx(2, "usage: tell [ACTION NUMBER]...");
		action->run(strtoul(argv[i + 1], NULL, 0));
	}
	return 0;
}
