// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks what POSIX and glibc promise of locks, which has to hold with the shim and without.
 * Each lock is static and is waited for a known number of times.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "helpers/rival.h"

#define EXPECT(expression, value) expect(expression, value, #expression, __LINE__)
#define ERRNO_MARK 12345

static void expect(long got, long wanted, const char *text, int line)
{
	if (got != wanted)
		errx(1, "line %d: %s gave %ld, not %ld", line, text, got, wanted);
}

struct rival {
	int (*action)(void *lock);
	void *lock;
	pthread_t thread;
	pid_t tid;
	int result;
};

static void *run_rival(void *data)
{
	struct rival *rival = data;

	rival_arrives(&rival->tid);
	errno = ERRNO_MARK;
	rival->result = rival->action(rival->lock);
	EXPECT(errno, ERRNO_MARK);
	return NULL;
}

static void start(struct rival *rival, int (*action)(void *lock), void *lock)
{
	*rival = (struct rival){ .action = action, .lock = lock, .result = -1 };
	EXPECT(pthread_create(&rival->thread, NULL, run_rival, rival), 0);
}

static void start_waiting(struct rival *rival, int (*action)(void *lock), void *lock)
{
	start(rival, action, lock);
	rival_await_sleep(&rival->tid);
}

static int finish(struct rival *rival)
{
	EXPECT(pthread_join(rival->thread, NULL), 0);
	return rival->result;
}

static int elsewhere(int (*action)(void *lock), void *lock)
{
	struct rival rival;

	start(&rival, action, lock);
	return finish(&rival);
}

static int take_mutex(void *mutex)
{
	return pthread_mutex_lock(mutex);
}

static int pass_mutex(void *mutex)
{
	return pthread_mutex_lock(mutex) ?: pthread_mutex_unlock(mutex);
}

static void contend_once(pthread_mutex_t *mutex, int (*action)(void *lock))
{
	struct rival rival;

	EXPECT(pthread_mutex_lock(mutex), 0);
	start_waiting(&rival, action, mutex);
	EXPECT(pthread_mutex_unlock(mutex), 0);
	EXPECT(finish(&rival), 0);
}

static void init_mutex(pthread_mutex_t *mutex, int type, int robust, int protocol, int shared)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, type);
	pthread_mutexattr_setrobust(&attributes, robust);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setpshared(&attributes, shared);
	EXPECT(pthread_mutex_init(mutex, &attributes), 0);
}

static pthread_mutex_t checking[4], recursive[4], robust;

/* Plain, robust, inheriting priority, and both. */
static void check_types(void)
{
	for (int i = 0; i < 4; i++) {
		int protocol = i & 2 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE;

		init_mutex(&checking[i], PTHREAD_MUTEX_ERRORCHECK, i & 1, protocol, 0);
		EXPECT(pthread_mutex_lock(&checking[i]), 0);
		EXPECT(pthread_mutex_lock(&checking[i]), EDEADLK);
		EXPECT(pthread_mutex_unlock(&checking[i]), 0);
		EXPECT(pthread_mutex_unlock(&checking[i]), EPERM);
		contend_once(&checking[i], pass_mutex);

		init_mutex(&recursive[i], PTHREAD_MUTEX_RECURSIVE, i & 1, protocol, 0);
		EXPECT(pthread_mutex_lock(&recursive[i]), 0);
		EXPECT(pthread_mutex_lock(&recursive[i]), 0);
		EXPECT(pthread_mutex_unlock(&recursive[i]), 0);
		EXPECT(pthread_mutex_unlock(&recursive[i]), 0);
		EXPECT(pthread_mutex_unlock(&recursive[i]), EPERM);
		contend_once(&recursive[i], pass_mutex);
	}
}

static int die_holding(void *mutex)
{
	static struct rival heir;

	EXPECT(pthread_mutex_lock(mutex), 0);
	start_waiting(&heir, take_mutex, mutex);
	pthread_exit(&heir);
}

static void check_robust(void)
{
	struct rival rival;
	void *heir;

	init_mutex(&robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE, 0);
	start(&rival, die_holding, &robust);
	EXPECT(pthread_join(rival.thread, &heir), 0);
	EXPECT(finish(heir), EOWNERDEAD);
	EXPECT(pthread_mutex_lock(&robust), EOWNERDEAD);
	EXPECT(pthread_mutex_unlock(&robust), 0);
	EXPECT(pthread_mutex_lock(&robust), ENOTRECOVERABLE);
	EXPECT(elsewhere(take_mutex, &robust), ENOTRECOVERABLE);
}

static pthread_mutex_t timed_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t timed_rwlock = PTHREAD_RWLOCK_INITIALIZER;

static const struct timespec *soon(clockid_t clock)
{
	static struct timespec time;

	clock_gettime(clock, &time);
	time.tv_sec += (time.tv_nsec + 1000000) / 1000000000;
	time.tv_nsec = (time.tv_nsec + 1000000) % 1000000000;
	return &time;
}

static int try_timed(void *wanted)
{
	const clockid_t real = CLOCK_REALTIME, steady = CLOCK_MONOTONIC;
	int result = *(int *)wanted;

	EXPECT(pthread_mutex_timedlock(&timed_mutex, soon(real)), result);
	EXPECT(result || !pthread_mutex_unlock(&timed_mutex), 1);
	EXPECT(pthread_mutex_clocklock(&timed_mutex, steady, soon(steady)), result);
	EXPECT(result || !pthread_mutex_unlock(&timed_mutex), 1);
	EXPECT(pthread_rwlock_timedrdlock(&timed_rwlock, soon(real)), result);
	EXPECT(pthread_rwlock_clockrdlock(&timed_rwlock, steady, soon(steady)), result);
	for (int i = 0; i < 2 && !result; i++)
		EXPECT(pthread_rwlock_unlock(&timed_rwlock), 0);
	EXPECT(pthread_rwlock_timedwrlock(&timed_rwlock, soon(real)), result);
	EXPECT(result || !pthread_rwlock_unlock(&timed_rwlock), 1);
	EXPECT(pthread_rwlock_clockwrlock(&timed_rwlock, steady, soon(steady)), result);
	return result ? 0 : pthread_rwlock_unlock(&timed_rwlock);
}

static void check_timed(void)
{
	const struct timespec invalid = { .tv_nsec = -1 }, past = { 0 };

	EXPECT(pthread_mutex_clocklock(&timed_mutex, CLOCK_BOOTTIME, &past), EINVAL);
	EXPECT(pthread_rwlock_clockwrlock(&timed_rwlock, CLOCK_BOOTTIME, &past), EINVAL);
	EXPECT(pthread_rwlock_timedrdlock(&timed_rwlock, &invalid), EINVAL);
	EXPECT(elsewhere(try_timed, &(int){ 0 }), 0);

	EXPECT(pthread_mutex_timedlock(&timed_mutex, &invalid), 0);
	EXPECT(pthread_rwlock_timedwrlock(&timed_rwlock, &past), 0);
	EXPECT(pthread_rwlock_wrlock(&timed_rwlock), EDEADLK);
	EXPECT(pthread_rwlock_rdlock(&timed_rwlock), EDEADLK);
	EXPECT(elsewhere(try_timed, &(int){ ETIMEDOUT }), 0);
}

static pthread_rwlock_t for_readers = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t for_writers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static int writes;

static int write_once(void *rwlock)
{
	EXPECT(pthread_rwlock_wrlock(rwlock), 0);
	writes++;
	return pthread_rwlock_unlock(rwlock);
}

static int read_writes(void *rwlock)
{
	int seen;

	EXPECT(pthread_rwlock_rdlock(rwlock), 0);
	seen = writes;
	EXPECT(pthread_rwlock_unlock(rwlock), 0);
	return seen;
}

/* Does a second reader pass a writer that waits for the first? */
static void check_preference(void)
{
	struct rival writer, reader;

	EXPECT(pthread_rwlock_rdlock(&for_readers), 0);
	start_waiting(&writer, write_once, &for_readers);
	EXPECT(elsewhere(read_writes, &for_readers), 0);
	EXPECT(pthread_rwlock_unlock(&for_readers), 0);
	EXPECT(finish(&writer), 0);

	EXPECT(pthread_rwlock_rdlock(&for_writers), 0);
	start_waiting(&writer, write_once, &for_writers);
	start_waiting(&reader, read_writes, &for_writers);
	EXPECT(pthread_rwlock_unlock(&for_writers), 0);
	EXPECT(finish(&writer), 0);
	EXPECT(finish(&reader), 2);
}

static pthread_spinlock_t spinlock;

static int pass_spinlock(void *unused)
{
	return pthread_spin_lock(&spinlock) ?: pthread_spin_unlock(&spinlock);
}

static long cpu_ns(pthread_t thread)
{
	struct timespec time;
	clockid_t clock;

	EXPECT(pthread_getcpuclockid(thread, &clock), 0);
	EXPECT(clock_gettime(clock, &time), 0);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void check_spinlock(void)
{
	struct rival rival;
	long arrived_ns;

	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	EXPECT(pthread_spin_lock(&spinlock), 0);
	start(&rival, pass_spinlock, NULL);
	rival_await_arrival(&rival.tid);
	for (arrived_ns = cpu_ns(rival.thread); cpu_ns(rival.thread) < arrived_ns + 20000000;)
		usleep(1000);
	EXPECT(pthread_spin_unlock(&spinlock), 0);
	EXPECT(finish(&rival), 0);
}

static pthread_mutex_t cancelled = PTHREAD_MUTEX_INITIALIZER;

/* Locking is no cancellation point. */
static int pass_while_cancelled(void *mutex)
{
	pthread_cancel(pthread_self());
	return pass_mutex(mutex);
}

static int take_cancellably(void *mutex)
{
	/* NOLINTNEXTLINE(cert-pos47-c) */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	return take_mutex(mutex);
}

static void check_cancellation(void)
{
	struct rival rival;

	/* This comes first, as the first cancellation sleeps to load the unwinder. */
	EXPECT(pthread_mutex_lock(&cancelled), 0);
	start_waiting(&rival, take_cancellably, &cancelled);
	EXPECT(pthread_cancel(rival.thread), 0);
	EXPECT(finish(&rival), -1);
	EXPECT(pthread_mutex_unlock(&cancelled), 0);
	contend_once(&cancelled, pass_while_cancelled);
}

/* The child has one thread, and its parent holds the lock. */
static __attribute__((noinline)) void check_shared(void)
{
	struct {
		pthread_mutex_t mutex;
		pid_t rival;
	} *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	init_mutex(&page->mutex, PTHREAD_MUTEX_NORMAL, 0, 0, PTHREAD_PROCESS_SHARED);
	EXPECT(pthread_mutex_lock(&page->mutex), 0);
	if (!fork()) {
		rival_arrives(&page->rival);
		EXPECT(pthread_mutex_lock(&page->mutex), 0);
		_exit(pthread_mutex_unlock(&page->mutex));
	}
	rival_await_sleep(&page->rival);
	EXPECT(pthread_mutex_unlock(&page->mutex), 0);
	EXPECT(wait(&status) > 0 && !status, 1);
}

#ifdef __x86_64__
/* As a program calls it that was built before glibc 2.34. */
int old_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline);
__asm__(".symver old_timedlock, pthread_mutex_timedlock@GLIBC_2.2.5");
#else
#define old_timedlock pthread_mutex_timedlock
#endif

static pthread_mutex_t old_version = PTHREAD_MUTEX_INITIALIZER;

static int pass_old_version(void *mutex)
{
	const struct timespec later = { .tv_sec = time(NULL) + 3600 };

	return old_timedlock(mutex, &later) ?: pthread_mutex_unlock(mutex);
}

/* An allocator with one lock, which would be refused if the shim came back for memory. */
static pthread_mutex_t heap_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	void *memory;

	if (pthread_mutex_lock(&heap_mutex))
		abort();
	memory = __libc_malloc(size);
	pthread_mutex_unlock(&heap_mutex);
	return memory;
}

static void allocate(void)
{
	void *memory = malloc(1);

	__asm__ __volatile__("" : : "r"(memory));
	free(memory);
}

static int allocate_when_told(void *told)
{
	rival_await_arrival(told);
	allocate();
	return 0;
}

/* Nothing that allocates can be called here, so this looks at the lock for its waiter. */
static void check_allocator(void)
{
	struct rival rival;
	pid_t told = 0;

	start(&rival, allocate_when_told, &told);
	EXPECT(pthread_mutex_lock(&heap_mutex), 0);
	rival_arrives(&told);
	while (__atomic_load_n(&heap_mutex.__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(200);
	EXPECT(pthread_mutex_unlock(&heap_mutex), 0);
	EXPECT(finish(&rival), 0);
}

/* This runs before the constructor of any library. */
static void (*const early)(void) __attribute__((section(".preinit_array"), used)) = allocate;

int main(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	check_shared();
	check_allocator();
	check_types();
	check_robust();
	check_timed();
	check_preference();
	check_spinlock();
	check_cancellation();
	contend_once(&old_version, pass_old_version);
	check_shared();
	return 0;
}
