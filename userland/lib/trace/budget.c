// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/budget.h"

#include <pthread.h>

#include "layout/ring_file.h"

/* An outgrown ring is never given back, so rings grow in few, large steps. */
#define BEST_GROWTH 16
#define LEAST_GROWTH 4

static size_t taken_bytes;

bool kontend_budget_take(size_t bytes)
{
	if (bytes > POOL_BYTES - taken_bytes)
		return false;
	taken_bytes += bytes;
	return true;
}

uint32_t kontend_budget_next_ring(uint32_t bytes)
{
	uint32_t next = bytes * BEST_GROWTH;

	/* A ring leaves as much for others as it takes. */
	while (next > APP_DEFAULT_RING_BYTES || next > (POOL_BYTES - taken_bytes) / 2)
		next /= 2;
	return next >= bytes * LEAST_GROWTH && kontend_budget_take(next) ? next : 0;
}

static void refill_pool(void)
{
	taken_bytes = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, refill_pool);
}
