// SPDX-License-Identifier: GPL-2.0-only
/*
 * The service of "make demo". It has a large catalog in memory, and its workers map a buffer for
 * each order while they hold one mutex. It prints its id once it runs.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORKERS 4
#define CATALOG_BYTES (512 << 20)
#define RECEIPT_BYTES 4096
#define ORDER_PERIOD_US 20000

static pthread_mutex_t orders_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long orders;

static char *map(size_t bytes, int flags)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static __attribute__((noinline)) void place_order(void)
{
	char *receipt;

	pthread_mutex_lock(&orders_lock);
	receipt = map(RECEIPT_BYTES, MAP_PRIVATE);
	snprintf(receipt, RECEIPT_BYTES, "order %lu", ++orders);
	munmap(receipt, RECEIPT_BYTES);
	pthread_mutex_unlock(&orders_lock);
}

static void *work(void *unused)
{
	do
		place_order();
	while (!usleep(ORDER_PERIOD_US));
	return NULL;
}

int main(void)
{
	pthread_t worker;

	/* Shared memory has small pages, which makes smaps slow to read. */
	map(CATALOG_BYTES, MAP_SHARED | MAP_POPULATE);
	for (int i = 0; i < WORKERS; i++) {
		if (pthread_create(&worker, NULL, work, NULL))
			errx(1, "cannot start a worker");
	}
	printf("%d\n", getpid());
	fflush(stdout);
	pause();
	return 0;
}
