// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits for locks in every kind of memory. Each waiter's thread is called after its case.
 *
 *  lock_homes stuck PLUGIN   leaves them all waiting, and then prints its SysV ids
 *  lock_homes brief          makes waits that end, in processes that exit at once
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "helpers/rival.h"

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
#define SHARED_OFFSET 0x40
#define BRIEF_CHILDREN 8

struct waiter {
	const char *name;
	void (*wait)(void *lock);
	void *lock;
	pid_t *tid;
};

static pthread_mutex_t data_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t forked_lock;
static struct {
	long before;
	pthread_mutex_t lock;
} bss_pair;
static _Atomic int sink;

#define DEFINE_CALLER(name, number)         \
	static void name(void *lock)        \
	{                                   \
		pthread_mutex_lock(lock);   \
		sink = (number);            \
		pthread_mutex_unlock(lock); \
	}

DEFINE_CALLER(deposit, 1)
DEFINE_CALLER(withdraw, 2)

static inline __attribute__((always_inline)) void inlined_audit(void *lock)
{
	pthread_mutex_lock(lock); /* the inner line */
	sink = 3;
}

static void close_books(void *lock)
{
	inlined_audit(lock); /* the outer line */
}

static void shop_mutex_lock(void *lock)
{
	sink = pthread_mutex_lock(lock);
}

static void grab(void *lock)
{
	shop_mutex_lock(lock);
	sink = 4;
}

static void restock(void *lock)
{
	grab(lock);
	sink = 5;
}

static void write_log(void *file)
{
	sink = fputs("a line", file);
}

static void tell_time(void *unused)
{
	sink = !localtime(&(time_t){ 0 });
}

static void release(void *block)
{
	free(block);
	sink = 6;
}

static void print_heap(void *unused)
{
	malloc_stats();
}

static void lock_file(void *path)
{
	sink = flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
}

static void take_semaphore(void *id)
{
	sink = semop(*(int *)id, &(struct sembuf){ .sem_num = 2, .sem_op = -1 }, 1);
}

/* The code calls its second argument with its first, and keeps a frame pointer. */
static void through_jit(void *code)
{
	((void (*)(void *, void (*)(void *)))code)(&data_lock, deposit);
	sink = 7;
}

static void *compile(void)
{
#ifdef __x86_64__
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#else
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char path[32], *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map;

	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "we");
	if (!map)
		err(1, "%s", path);
	fprintf(map, "%p %zx Shop::checkout (compiled)\n", memory, sizeof(code));
	fclose(map);
	return memory;
}

static void *map_shared(int fd)
{
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED || (fd >= 0 && ftruncate(fd, PAGE)))
		err(1, "mmap");
	return memory;
}

static void *run_waiter(void *argument)
{
	struct waiter waiter = *(struct waiter *)argument;

	prctl(PR_SET_NAME, waiter.name);
	rival_arrives(waiter.tid);
	waiter.wait(waiter.lock);
	return NULL;
}

/* This allocates nothing, since the thread may have the heap locked. */
static const char *read_thread_file(pid_t tid, const char *name)
{
	static char line[256];
	char path[48];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	memset(line, 0, sizeof(line));
	fd = open(path, O_RDONLY);
	if (read(fd, line, sizeof(line) - 1) <= 0)
		errx(1, "a thread did not wait");
	close(fd);
	return line;
}

/* A thread's state says that it sleeps before it has left its CPU, and its system call after. */
static void await_sleep(const pid_t *arrival)
{
	pid_t tid = rival_await_arrival(arrival);

	while (strrchr(read_thread_file(tid, "stat"), ')')[2] != 'S' ||
	       !strcmp(read_thread_file(tid, "syscall"), "running\n"))
		usleep(200);
}

static pthread_t start(const char *name, void (*wait)(void *), void *lock)
{
	pid_t tid = 0;
	struct waiter waiter = { name, wait, lock, &tid };
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_waiter, &waiter))
		errx(1, "no thread");
	await_sleep(&tid);
	return thread;
}

static void duel(const char *name, void (*wait)(void *), pthread_mutex_t *lock)
{
	pthread_t thread;

	pthread_mutex_lock(lock);
	thread = start(name, wait, lock);
	pthread_mutex_unlock(lock);
	pthread_join(thread, NULL);
}

static pthread_mutex_t *held(void *lock, int shared, int robust)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, shared);
	pthread_mutexattr_setrobust(&attributes, robust);
	pthread_mutex_init(lock, &attributes);
	pthread_mutex_lock(lock);
	return lock;
}

/* Run @set_up in a process that then stays, for as long as this one does. */
static void in_child(void (*set_up)(const char *, void *), const char *name, void *data)
{
	pid_t *ready = map_shared(-1);

	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		set_up(name, data);
		rival_arrives(ready);
		pause();
	}
	rival_await_arrival(ready);
}

static void wait_elsewhere(const char *name, void *memory)
{
	char *again = mremap(memory, 0, PAGE, MREMAP_MAYMOVE);

	start(name, withdraw, again + SHARED_OFFSET);
}

static void share(const char *name, char *memory)
{
	held(memory + SHARED_OFFSET, PTHREAD_PROCESS_SHARED, PTHREAD_MUTEX_STALLED);
	in_child(wait_elsewhere, name, memory);
	start(name, deposit, memory + SHARED_OFFSET);
}

static void wait_for_own_copy(const char *name, void *lock)
{
	pthread_mutex_lock(lock);
	start(name, deposit, lock);
}

/* The first caller opens the zone's file with the lock held, and nobody writes to it. */
static void block_time(const char *name, void *unused)
{
	char *zone;

	zone = mkfifo("zone", 0600) ? NULL : realpath("zone", NULL);
	if (!zone)
		err(1, "zone");
	setenv("TZ", zone, 1);
	start("holder", tell_time, NULL);
	start(name, tell_time, NULL);
}

static void *release_later(void *argument)
{
	struct waiter *waiter = argument;

	rival_await_arrival(waiter->tid + 1);
	return run_waiter(waiter);
}

/* malloc_stats() writes to a full pipe with the arena locked. */
static void block_heap(const char *name, void *unused)
{
	static pid_t tids[2];
	static struct waiter waiter;
	pthread_t thread;
	int ends[2];

	waiter = (struct waiter){ name, release, malloc(8000), tids };
	if (pipe2(ends, O_NONBLOCK))
		err(1, "pipe");
	while (write(ends[1], waiter.lock, 4096) > 0)
		continue;
	fcntl(ends[1], F_SETFL, 0);
	dup2(ends[1], STDERR_FILENO);
	pthread_create(&thread, NULL, release_later, &waiter);
	start("holder", print_heap, NULL);
	rival_arrives(&tids[1]);
	await_sleep(tids);
}

static void stay_stuck(const char *plugin_path)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0600), semaphores = semget(IPC_PRIVATE, 3, 0600);
	pthread_mutex_t *heap = calloc(1, sizeof(*heap));
	FILE *log = fopen("/dev/null", "we");
	void *plugin;

	in_child(block_heap, "arena", NULL);
	in_child(block_time, "zone", NULL);
	in_child(wait_for_own_copy, "forked", &forked_lock);
	in_child(wait_for_own_copy, "forked", &forked_lock);
	share("file", map_shared(open("pool", O_RDWR | O_CREAT, 0600)));
	share("memfd", map_shared(memfd_create("pool", 0)));
	share("anonymous", map_shared(-1));
	share("segment", shmat(segment, NULL, 0));
	shmctl(segment, IPC_RMID, NULL);

	pthread_mutex_lock(&data_lock);
	start("data", deposit, &data_lock);
	start("inlined", close_books, &data_lock);
	start("wrapped", restock, &data_lock);
	start("jit", through_jit, compile());
	pthread_mutex_lock(&bss_pair.lock);
	start("bss", deposit, &bss_pair.lock);
	start("robust", withdraw,
	      held(malloc(sizeof(*heap)), PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_ROBUST));
	/* Only the last two waits show that the first two were for one lock. */
	duel("heap", deposit, heap);
	duel("heap", withdraw, heap);
	pthread_mutex_lock(heap);
	start("heap", deposit, heap);
	start("heap", withdraw, heap);
	flockfile(log);
	start("stdio", write_log, log);
	lock_file("the lock");
	start("flock", lock_file, "the lock");
	start("semaphore", take_semaphore, &semaphores);

	plugin = dlopen(plugin_path, RTLD_NOW);
	if (!plugin)
		errx(1, "%s", dlerror());
	pthread_mutex_lock(dlsym(plugin, "plugin_lock"));
	start("plugin", dlsym(plugin, "in_plugin"), dlsym(plugin, "plugin_lock"));
	dprintf(STDOUT_FILENO, "%d %d\n", segment, semaphores);
	pause();
}

static void be_brief(void)
{
	void (*const callers[])(void *) = { deposit, withdraw, deposit };

	for (int i = 0; i < BRIEF_CHILDREN; i++) {
		if (!fork()) {
			duel("child", deposit, &forked_lock);
			_exit(0);
		}
		wait(NULL);
	}
	duel("inlined", close_books, &data_lock);
	for (int i = 0; i < 3; i++) {
		pthread_mutex_t *lock = malloc(sizeof(*lock));

		pthread_mutex_init(lock, NULL);
		duel("reused", callers[i], lock);
		free(lock);
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "stuck"))
		stay_stuck(argv[2]);
	else if (argc == 2 && !strcmp(argv[1], "brief"))
		be_brief();
	else
		errx(2, "usage: lock_homes stuck PLUGIN | brief");
	return 0;
}
