// SPDX-License-Identifier: GPL-2.0-only
/*
 * futex_locks locks [PLUGIN] | idle THREADS | flood WAITS [HOLD_US]
 *
 * It prints "ready" once its threads named "idle" are parked, and begins at a line of input.
 * Then it prints "THREAD WAITS ADDRESS" for each kind of wait that it has made, and "done".
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>

#include "helpers/rival.h"

/* The first wait at a place is unwound by the command, and later ones by the module. */
#define ROUNDS 3
#define STACK_BYTES (256 << 10)

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setguardsize(&attributes, 0);
	if (pthread_create(&thread, &attributes, run, argument))
		errx(1, "cannot start a thread");
	return thread;
}

enum idling {
	ON_CONDITION,
	ON_TIMED_CONDITION,
	IN_JOIN,
	AT_BARRIER,
	ON_SEMAPHORE,
	IN_EPOLL,
	ON_PIPE
};

struct idler {
	enum idling how;
	pid_t tid;
	pthread_t thread;
	pthread_t other;
	pthread_barrier_t barrier;
	pthread_cond_t condition;
};

static const struct timespec far_off = { .tv_sec = 1L << 33 };

static void *idle(void *argument)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	struct idler *idler = argument;
	struct epoll_event event;
	sem_t semaphore;
	int ends[2];

	prctl(PR_SET_NAME, "idle");
	pthread_mutex_lock(&mutex);
	sem_init(&semaphore, 0, 0);
	if (idler->how == AT_BARRIER)
		pthread_barrier_wait(&idler->barrier);
	for (;;) {
		rival_arrives(&idler->tid);
		if (idler->how == ON_CONDITION)
			pthread_cond_wait(&idler->condition, &mutex);
		else if (idler->how == ON_TIMED_CONDITION)
			pthread_cond_timedwait(&idler->condition, &mutex, &far_off);
		else if (idler->how == IN_JOIN)
			pthread_join(idler->other, NULL);
		else if (idler->how == AT_BARRIER)
			pthread_barrier_wait(&idler->barrier);
		else if (idler->how == ON_SEMAPHORE)
			sem_wait(&semaphore);
		else if (idler->how == IN_EPOLL)
			epoll_wait(epoll_create1(0), &event, 1, -1);
		else if (pipe(ends) || read(ends[0], &event, 1))
			err(1, "pipe");
	}
}

static void start_idler(struct idler *idler, enum idling how, pthread_t other)
{
	*idler =
		(struct idler){ .how = how, .other = other, .condition = PTHREAD_COND_INITIALIZER };
	pthread_barrier_init(&idler->barrier, NULL, 2);
	idler->thread = start_thread(idle, idler);
	if (how == AT_BARRIER)
		pthread_barrier_wait(&idler->barrier);
}

/*
 * Some wait on the values that a contended lock has: a barrier in its second round, and the joins
 * of threads 2 and 3 in a pid namespace.
 */
static void park_decoys(void)
{
	static const enum idling kinds[] = { ON_CONDITION, ON_TIMED_CONDITION, IN_JOIN,	 IN_JOIN,
					     AT_BARRIER,   ON_SEMAPHORE,       IN_EPOLL, ON_PIPE };
	const size_t count = sizeof(kinds) / sizeof(*kinds);
	struct idler *idlers = calloc(count, sizeof(*idlers));

	for (size_t i = 0; i < count; i++) {
		start_idler(&idlers[i], kinds[i], idlers[i % 2].thread);
		if (kinds[i] < IN_EPOLL)
			rival_await_futex(&idlers[i].tid, NULL, 0);
	}
}

static void await_start(void)
{
	puts("ready");
	if (getchar() == EOF)
		exit(1);
}

static void park_pool(size_t count)
{
	struct idler *pool = calloc(count, sizeof(*pool));

	for (size_t i = 0; i < count; i++)
		start_idler(&pool[i], ON_CONDITION, 0);
	for (size_t i = 0; i < count; i++)
		rival_await_arrival(&pool[i].tid);
	await_start();
	for (size_t i = 0; i < count; i++)
		pthread_cond_signal(&pool[i].condition);
	rival_await_futex(&pool[count - 1].tid, NULL, 0);
}

enum taking {
	MUTEX,
	TIMED,
	RETAKEN,
	PLUGIN,
	C11,
	READ,
	WRITE,
	STDIO
};

struct duel {
	const char *name;
	enum taking how;
	pid_t rival;
	pthread_cond_t condition;
	union {
		pthread_mutex_t mutex;
		pthread_rwlock_t rwlock;
		mtx_t c11;
	} lock;
};

static int (*plugins_lock)(pthread_mutex_t *mutex);

typeof(*plugins_lock) lock_in_plugin;
int lock_in_plugin(pthread_mutex_t *mutex)
{
	return !pthread_mutex_lock(mutex);
}

static void release(struct duel *duel, enum taking how)
{
	if (how == STDIO)
		funlockfile(stderr);
	else if (how == C11)
		mtx_unlock(&duel->lock.c11);
	else if (how == READ || how == WRITE)
		pthread_rwlock_unlock(&duel->lock.rwlock);
	else
		pthread_mutex_unlock(&duel->lock.mutex);
}

static __attribute__((noipa)) void take(struct duel *duel, enum taking how)
{
	if (how == STDIO)
		flockfile(stderr);
	else if (how == C11)
		mtx_lock(&duel->lock.c11);
	else if (how == READ)
		pthread_rwlock_rdlock(&duel->lock.rwlock);
	else if (how == WRITE)
		pthread_rwlock_wrlock(&duel->lock.rwlock);
	else if (how == TIMED)
		pthread_mutex_timedlock(&duel->lock.mutex, &far_off);
	else if (how == RETAKEN)
		pthread_cond_wait(&duel->condition, &duel->lock.mutex);
	else if (how == PLUGIN)
		plugins_lock(&duel->lock.mutex);
	else
		pthread_mutex_lock(&duel->lock.mutex);
	/* This keeps the frame on the stack. */
	__asm__ volatile("");
}

static void *rival(void *argument)
{
	struct duel *duel = argument;

	prctl(PR_SET_NAME, duel->name);
	if (duel->how == RETAKEN)
		take(duel, MUTEX);
	rival_arrives(&duel->rival);
	take(duel, duel->how);
	release(duel, duel->how);
	return NULL;
}

static void fight(struct duel *duel)
{
	enum taking holding = duel->how == READ ? WRITE : duel->how;
	pthread_t thread;

	duel->rival = 0;
	if (holding != RETAKEN)
		take(duel, holding);
	thread = start_thread(rival, duel);
	if (holding == RETAKEN) {
		rival_await_futex(&duel->rival, &duel->condition, sizeof(duel->condition));
		take(duel, MUTEX);
		pthread_cond_signal(&duel->condition);
	}
	rival_await_futex(&duel->rival, &duel->lock, holding == STDIO ? 0 : sizeof(duel->lock));
	release(duel, holding);
	pthread_join(thread, NULL);
}

/* @set, unless it is NULL, gives a mutex the attribute @value. */
static void play(const char *name, enum taking how, int (*set)(pthread_mutexattr_t *, int),
		 int value)
{
	struct duel *duel = calloc(1, sizeof(*duel));
	pthread_mutexattr_t attributes;

	*duel = (struct duel){ .name = name, .how = how, .condition = PTHREAD_COND_INITIALIZER };
	pthread_mutexattr_init(&attributes);
	if (set && (set(&attributes, value) || pthread_mutex_init(&duel->lock.mutex, &attributes)))
		errx(1, "cannot make a %s mutex", name);
	for (int i = 0; i < ROUNDS; i++)
		fight(duel);
	printf("%s %d %p\n", name, ROUNDS, (void *)&duel->lock);
}

static void play_all(const char *plugin)
{
	play("plain", MUTEX, NULL, 0);
	play("recursive", MUTEX, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	play("inheriting", MUTEX, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	play("robust", MUTEX, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	play("shared", MUTEX, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
	play("timed", TIMED, NULL, 0);
	play("c11", C11, NULL, 0);
	play("read", READ, NULL, 0);
	play("write", WRITE, NULL, 0);
	play("stdio", STDIO, NULL, 0);
#ifdef __GLIBC__
	/* musl retakes it as any other. */
	play("retaken", RETAKEN, NULL, 0);
#endif
#ifndef STATIC
	if (!plugin)
		return;
	plugins_lock = dlsym(dlopen(plugin, RTLD_NOW), "lock_in_plugin");
	if (!plugins_lock)
		errx(1, "%s", dlerror());
	play("plugin", PLUGIN, NULL, 0);
#endif
}

static pthread_mutex_t flooded = PTHREAD_MUTEX_INITIALIZER;
static long last_sleep, waits_made, hold_us;

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin_until(long end_us)
{
	while (now_us() < end_us)
		;
}

static long count_sleeps(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_nvcsw;
}

/* It sleeps on nothing but the mutex, so the scheduler's count is that of its waits. */
static void *flood(void *unused)
{
	long before = count_sleeps(RUSAGE_THREAD);

	prctl(PR_SET_NAME, "flood");
	/* The process's count includes the sleeps of a thread that has yet to get the mutex. */
	while (count_sleeps(RUSAGE_SELF) < last_sleep) {
		pthread_mutex_lock(&flooded);
		if (hold_us)
			spin_until(now_us() + hold_us);
		sched_yield();
		pthread_mutex_unlock(&flooded);
	}
	__atomic_fetch_add(&waits_made, count_sleeps(RUSAGE_THREAD) - before, __ATOMIC_RELAXED);
	return NULL;
}

static void play_flood(long waits)
{
	pthread_t threads[4];
	const size_t count = sizeof(threads) / sizeof(*threads);

	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		err(1, "mlockall");
	await_start();
	last_sleep = count_sleeps(RUSAGE_SELF) + waits;
	pthread_mutex_lock(&flooded);
	for (size_t i = 0; i < count; i++)
		threads[i] = start_thread(flood, NULL);
	pthread_mutex_unlock(&flooded);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("flood %ld %p\n", waits_made, (void *)&flooded);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc >= 2 && !strcmp(argv[1], "locks")) {
		park_decoys();
		await_start();
		park_decoys();
		play_all(argv[2]);
	} else if (argc == 3 && !strcmp(argv[1], "idle")) {
		park_pool(strtoul(argv[2], NULL, 10));
	} else if (argc >= 3 && !strcmp(argv[1], "flood")) {
		hold_us = argv[3] ? strtol(argv[3], NULL, 10) : 0;
		play_flood(strtol(argv[2], NULL, 10));
	} else {
		errx(2, "usage: futex_locks locks [PLUGIN] | idle THREADS | flood WAITS [HOLD_US]");
	}
	puts("done");
	/* Its code must stay mapped until the measurement has ended. */
	pause();
}
