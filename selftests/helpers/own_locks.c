// SPDX-License-Identifier: GPL-2.0-only
/* own_locks SCENE: reports waits of known lengths, and prints what the library makes of them. */
#include <errno.h>
#include <inttypes.h>
#include <kontend/locks.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "helpers/rival.h"

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define OUT_OF_LINE __attribute__((noinline))

#define NR_THREADS 4
#define ROUNDS 2000
#define STACK_BITS 13

static int queue_lock, pool_lock;

static OUT_OF_LINE void enqueue(void)
{
	kontend_lock_waited(&queue_lock, 1000, 1000);
}

static OUT_OF_LINE void borrow(void)
{
	kontend_lock_waited(&pool_lock, 1000000007, 7);
}

static void flush(uint64_t expected_drops)
{
	uint64_t dropped = 1;

	CHECK(!kontend_contention_flush(stdout, &dropped));
	CHECK(dropped == expected_drops);
}

/* Of 5 + 3 waits, 3 + 2 fall between the first start and the last stop. */
static void report(void)
{
	CHECK(kontend_contention_stop() == -EINVAL);
	enqueue();
	CHECK(!kontend_contention_start());
	enqueue();
	CHECK(!kontend_contention_start());
	errno = EDOM;
	enqueue();
	borrow();
	CHECK(errno == EDOM);
	CHECK(!kontend_contention_stop());
	enqueue();
	borrow();
	CHECK(!kontend_contention_stop());
	enqueue();
	borrow();
	CHECK(kontend_contention_stop() == -EINVAL);
	CHECK(kontend_lock_waits() == 8 && kontend_lock_wait_ns() == 3000005021);
}

static void scene_metrics(void)
{
	report();
	CHECK(!kontend_lock_metrics(stdout));
}

static void scene_profile(void)
{
	FILE *full = fopen("/dev/full", "we");

	report();
	CHECK(full && kontend_lock_metrics(full) == -ENOSPC);
	CHECK(kontend_contention_flush(full, NULL) == -ENOSPC);
	fclose(full);
	flush(0);
	CHECK(!kontend_contention_flush(stderr, NULL));
}

/* Each @path has a stack of its own. */
static OUT_OF_LINE void branch(unsigned int path, int depth)
{
	if (!depth) {
		enqueue();
		__asm__ __volatile__("");
	} else if (path & 1) {
		branch(path >> 1, depth - 1);
		__asm__ __volatile__("nop; nop");
	} else {
		branch(path >> 1, depth - 1);
		__asm__ __volatile__("nop");
	}
}

static void scene_overflow(void)
{
	CHECK(!kontend_contention_start());
	for (unsigned int path = 0; path < 1U << STACK_BITS; path++)
		branch(path, STACK_BITS);
	CHECK(kontend_lock_waits() == 1U << STACK_BITS);
	flush((1U << STACK_BITS) - 4096);
}

static void scene_fork(void)
{
	int status;

	CHECK(!kontend_contention_start());
	borrow();
	if (!fork()) {
		enqueue();
		CHECK(kontend_lock_wait_ns() == 1000);
		flush(0);
		exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	CHECK(kontend_lock_waits() == 1);
}

static void *report_many(void *unused)
{
	for (unsigned int i = 0; i < ROUNDS; i++) {
		CHECK(!kontend_contention_start());
		branch(i, 3);
		CHECK(!kontend_contention_stop());
	}
	return NULL;
}

/* The profiles that it prints add up to all the waits. */
static void scene_race(void)
{
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, report_many, NULL));
	while (kontend_lock_waits() < (uint64_t)NR_THREADS * ROUNDS) {
		flush(0);
		usleep(500);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	flush(0);
	CHECK(kontend_lock_wait_ns() == 1000ULL * NR_THREADS * ROUNDS);
}

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;

static void *query(void *rival)
{
	KONTEND_SCOPE("query");

	rival_arrives(rival);
	pthread_mutex_lock(&table_mutex);
	pthread_mutex_unlock(&table_mutex);
	return NULL;
}

/* For the shim, one wait in an interval. */
static void scene_both(void)
{
	pthread_t thread;
	pid_t rival = 0;

	pthread_mutex_lock(&table_mutex);
	CHECK(!pthread_create(&thread, NULL, query, &rival));
	rival_await_sleep(&rival);
	pthread_mutex_unlock(&table_mutex);
	pthread_join(thread, NULL);
	report();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "metrics", scene_metrics },	{ "profile", scene_profile },
		{ "overflow", scene_overflow }, { "fork", scene_fork },
		{ "race", scene_race },		{ "both", scene_both },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	errx(2, "usage: own_locks metrics|profile|overflow|fork|race|both");
}
