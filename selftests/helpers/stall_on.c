// SPDX-License-Identifier: GPL-2.0-only
/*
 * One thread keeps a lock of a real object, and another, called NAME, waits for it. Prints what the
 * object is. The stall ends as soon as the waiter sleeps, or with "stay" never.
 */
#include <arpa/inet.h>
#include <err.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "guest/sleeping.h"

#define USAGE "usage: stall_on [stay] NAME KIND [ARGUMENT]"
#define HIGH_FD 900

static const char *name, *argument;
static char *mapping;
static int fd;

static void open_file(void)
{
	fd = SYSTEM(open(argument, O_RDWR));
}

static void keep(unsigned int object)
{
	fixture(FIXTURE_KEEP, REQUEST(.lock = object, .index = fd));
}

static void await_folio(void)
{
	fixture(FIXTURE_AWAIT, REQUEST(.lock = FIXTURE_FILE_FOLIO, .index = fd));
}

static void write_file_data(void)
{
	SYSTEM(write(fd, "", 1));
}

static void seek_file(void)
{
	SYSTEM(lseek(fd, 0, SEEK_CUR));
}

static void print_process(void)
{
	printf("stall_on/%d\n", getpid());
}

static void grow_table(void)
{
	SYSTEM(dup2(STDERR_FILENO, HIGH_FD));
}

static void map_fixture(void)
{
	mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, SYSTEM(open(FIXTURE_DEVICE, O_RDONLY)), 0);
	print_process();
}

static void keep_vma(unsigned int unused)
{
	fd = (unsigned char)__atomic_load_n(mapping, __ATOMIC_RELAXED);
}

static void change_vma(void)
{
	SYSTEM(mprotect(mapping, 1, PROT_READ | PROT_WRITE));
}

union address {
	struct sockaddr any;
	struct sockaddr_in ip;
	struct sockaddr_in6 ip6;
	struct sockaddr_un local;
};

/* Returns a socket that is bound to @address, whose port it fills in. */
static int bind_to(union address *address, socklen_t length, int type)
{
	int bound = SYSTEM(socket(address->any.sa_family, type, 0));

	SYSTEM(bind(bound, &address->any, length));
	SYSTEM(getsockname(bound, &address->any, &length));
	return bound;
}

static void connect_tcp(void)
{
	union address server = { .ip = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } } };
	union address client = { .ip = { AF_INET, 0, { htonl(INADDR_LOOPBACK + 1) } } };

	SYSTEM(listen(bind_to(&server, sizeof(server.ip), SOCK_STREAM), 1));
	fd = bind_to(&client, sizeof(client.ip), SOCK_STREAM);
	SYSTEM(connect(fd, &server.any, sizeof(server.ip)));
	printf("tcp 127.0.0.2:%u -> 127.0.0.1:%u\n", ntohs(client.ip.sin_port),
	       ntohs(server.ip.sin_port));
}

static void bind_udp6(void)
{
	union address own = { .ip6 = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT } };

	fd = bind_to(&own, sizeof(own.ip6), SOCK_DGRAM);
	printf("udp [::1]:%u\n", ntohs(own.ip6.sin6_port));
}

static void connect_unix(void)
{
	union address server = { .local = { AF_UNIX } };

	snprintf(server.local.sun_path, sizeof(server.local.sun_path), "%s", argument);
	SYSTEM(listen(bind_to(&server, sizeof(server.local), SOCK_STREAM), 1));
	fd = SYSTEM(socket(AF_UNIX, SOCK_STREAM, 0));
	SYSTEM(connect(fd, &server.any, sizeof(server.local)));
	printf("unix -> %s\n", argument);
}

static void use_socket(void)
{
	SYSTEM(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ 4096 }, sizeof(int)));
}

static const struct kind {
	const char *name;
	void (*prepare)(void);
	void (*keep)(unsigned int object);
	unsigned int object;
	void (*wait)(void);
	const char *sleeps_in;
	void (*wait_next)(void); /* a second thread does this, and waits for the first */
	const char *next_sleeps_in;
} kinds[] = {
	{ "folio", open_file, keep, FIXTURE_FILE_FOLIO, await_folio, "fixture_ioctl" },
	{ "position", open_file, keep, FIXTURE_FILE_DATA, write_file_data, "vfs_write", seek_file,
	  "lseek" },
	{ "descriptors", print_process, keep, FIXTURE_FD_TABLE, grow_table, "sys_dup" },
	{ "vma", map_fixture, keep_vma, 0, change_vma, "mprotect" },
	{ "tcp", connect_tcp, keep, FIXTURE_SOCKET, use_socket, "lock_sock" },
	{ "udp6", bind_udp6, keep, FIXTURE_SOCKET, use_socket, "lock_sock" },
	{ "unix", connect_unix, keep, FIXTURE_SOCKET, use_socket, "lock_sock" },
};

static const struct kind *kind;

/* These are in memory that the process with the stall shares with its parent. */
struct role {
	void (*play)(void);
	const char *sleeps_in;
	pthread_t thread;
	pid_t tid;
	int cue[2];
};

static void *play_role(void *data)
{
	struct role *role = data;
	char byte;

	SYSTEM(read(role->cue[0], &byte, 1));
	__atomic_store_n(&role->tid, gettid(), __ATOMIC_RELEASE);
	role->play();
	return NULL;
}

static void be_keeper(void)
{
	kind->keep(kind->object);
}

/* The first role is the keeper's. */
static void play_roles(struct role *roles, size_t count)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGUSR1, ignore_signal);
	kind->prepare();
	fflush(stdout);
	for (size_t i = 1; i < count; i++) {
		MUST(-pthread_create(&roles[i].thread, NULL, play_role, &roles[i]));
		MUST(-pthread_setname_np(roles[i].thread, name));
	}
	play_role(roles);
	for (size_t i = 1; i < count; i++)
		pthread_join(roles[i].thread, NULL);
}

static int stall(bool stays)
{
	size_t count = kind->wait_next ? 3 : 2;
	struct role *roles = mmap(NULL, 3 * sizeof(*roles), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;
	pid_t pid;

	roles[0] = (struct role){ be_keeper, "fixture_keep" };
	roles[1] = (struct role){ kind->wait, kind->sleeps_in };
	roles[2] = (struct role){ kind->wait_next, kind->next_sleeps_in };
	for (size_t i = 0; i < count; i++)
		SYSTEM(pipe(roles[i].cue));
	pid = SYSTEM(fork());
	if (!pid) {
		play_roles(roles, count);
		return 0;
	}
	for (size_t i = 0; i < count; i++) {
		SYSTEM(write(roles[i].cue[1], "", 1));
		await_thread(&roles[i].tid, name, roles[i].sleeps_in);
	}
	if (!stays)
		SYSTEM(tgkill(pid, pid, SIGUSR1));
	SYSTEM(waitpid(pid, &status, 0));
	return !!status;
}

/* Each file is gone before the next is made, and its dentry's waiter is called after it. */
static void churn(unsigned int count)
{
	while (count--) {
		struct duel duel;
		char path[16];

		snprintf(path, sizeof(path), "%s%u", name, count);
		fd = SYSTEM(open(path, O_RDWR | O_CREAT, 0600));
		MUST(duel_run(&duel,
			      REQUEST(.lock = FIXTURE_DENTRY, .index = fd, .rounds = 2,
				      .hold_us = 100),
			      path));
		SYSTEM(unlink(path));
		close(fd);
		/* A CPU reads the objects of only a thousand new spinlocks in a second. */
		usleep(4000);
	}
}

int main(int argc, char **argv)
{
	bool stays = argc > 1 && !strcmp(argv[1], "stay");

	argv += stays;
	if (argc - stays < 3)
		errx(2, USAGE);
	name = argv[1];
	argument = argv[3] ?: "";
	if (!strcmp(argv[2], "churn")) {
		churn(strtoul(argument, NULL, 0));
		return 0;
	}
	for (kind = kinds; strcmp(kind->name, argv[2]) != 0;) {
		if (++kind == kinds + ARRAY_SIZE(kinds))
			errx(2, USAGE);
	}
	return stall(stays);
}
