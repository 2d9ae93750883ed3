// SPDX-License-Identifier: GPL-2.0-only
/*
 * crowd THREADS WAITS ROUNDS [WORD...]: in each round, that many threads with the least stack each
 * wait WAITS times for each of three locks. Prints the process's sizes in KiB, with the last round's
 * threads still alive. crowd_plain is the same without the library. The words are:
 *
 *	lock-early, lock-future, lock-late	mlockall() before any constructor, or at the end
 *	deep, deeper	leave little of the stack for the waits, or next to none
 *	busy	at the end, wait BUSY_WAITS times for busy_lock
 *	core	abort
 */
#include <alloca.h>
#include <err.h>
#include <errno.h>
#include <kontend/trace.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_THREADS 1000
#define NR_TIMERS 40
#define BUSY_WAITS 1000
#define DEEP_BYTES 2816
#define DEEPER_BYTES 1024

static pthread_mutex_t crowd_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t crowd_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static const struct timespec long_ago;
static pthread_barrier_t barrier;
static uint32_t timers[NR_TIMERS];
static char **words;
static int nr_waits;

static bool has_word(const char *word)
{
	for (char **next = words; *next; next++)
		if (!strcmp(*next, word))
			return true;
	return false;
}

static void lock_memory(const char *word, int flags)
{
	if (has_word(word) && mlockall(flags))
		err(1, "mlockall");
}

static void lock_early(int argc, char **argv)
{
	words = argv;
	lock_memory("lock-early", MCL_CURRENT | MCL_FUTURE);
	lock_memory("lock-future", MCL_FUTURE);
}

static void (*const early)(int, char **)
	__attribute__((section(".preinit_array"), used)) = lock_early;

static __attribute__((noinline)) void make_waits(bool with_timers)
{
	for (int i = 0; i < nr_waits; i++) {
		if (pthread_mutex_timedlock(&crowd_lock, &long_ago) != ETIMEDOUT ||
		    pthread_rwlock_timedrdlock(&crowd_rwlock, &long_ago) != ETIMEDOUT ||
		    pthread_rwlock_timedwrlock(&crowd_rwlock, &long_ago) != ETIMEDOUT)
			abort();
		kontend_lock_waited(&barrier, 1000, 0);
		if (with_timers)
			kontend_timer_add(timers[i % NR_TIMERS], 1);
	}
}

static size_t spare_stack(size_t left)
{
	pthread_attr_t attributes;
	size_t bytes;
	void *lowest;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &lowest, &bytes);
	pthread_attr_destroy(&attributes);
	return (char *)__builtin_frame_address(0) - (char *)lowest - left;
}

static void *work(void *unused)
{
	size_t left = has_word("deep") ? DEEP_BYTES : has_word("deeper") ? DEEPER_BYTES : 0;
	void *filler = alloca(left ? spare_stack(left) : 1);

	__asm__ __volatile__("" : : "r"(filler));
	make_waits(!left);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void print_sizes(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "Vm", 2))
			fputs(line, stdout);
	fflush(stdout);
}

static void finish(void)
{
	if (has_word("busy")) {
		pthread_mutex_lock(&busy_lock);
		for (int i = 0; i < BUSY_WAITS; i++)
			pthread_mutex_timedlock(&busy_lock, &long_ago);
	}
	lock_memory("lock-late", MCL_CURRENT);
	print_sizes();
	if (has_word("core"))
		abort();
}

static void run_round(int nr_threads, bool is_last)
{
	static pthread_t threads[MAX_THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	for (int i = 0; i < nr_threads; i++)
		if (pthread_create(&threads[i], &attributes, work, NULL))
			errx(1, "cannot start thread %d", i);
	pthread_barrier_wait(&barrier);
	if (is_last)
		finish();
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	int nr_threads = argc > 3 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (nr_threads < 1 || nr_threads > MAX_THREADS)
		errx(2, "usage: crowd THREADS WAITS ROUNDS [WORD...]");
	nr_waits = (int)strtol(argv[2], NULL, 10);
	for (int i = 0; i < NR_TIMERS; i++)
		timers[i] =
			kontend_timer((char[]){ (char)('A' + i), 0 }, "", KONTEND_TIMER_NO_SUMMARY);
	pthread_barrier_init(&barrier, NULL, nr_threads + 1);
	pthread_mutex_lock(&crowd_lock);
	pthread_rwlock_wrlock(&crowd_rwlock);
	for (long rounds = strtol(argv[3], NULL, 10); rounds > 0; rounds--)
		run_round(nr_threads, rounds == 1);
	return 0;
}
