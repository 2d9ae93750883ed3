// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/roster.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/trace/memory.h"

#define PLACES_PER_BLOCK 511
#define MAX_BLOCKS 64
#define NR_PLACES (MAX_BLOCKS * PLACES_PER_BLOCK)
#define BLOCK_BYTES (sizeof(struct app_threads) + PLACES_PER_BLOCK * sizeof(struct app_thread))

/* Places count from 1 and are taken in turn, so the names that go are the oldest. */
static struct app_threads *blocks[MAX_BLOCKS];
static bool taken[NR_PLACES + 1];
static uint32_t last_place;

static struct app_thread *entry_at(uint32_t place)
{
	return &blocks[(place - 1) / PLACES_PER_BLOCK]->threads[(place - 1) % PLACES_PER_BLOCK];
}

static void write_entry(struct app_thread *entry, uint32_t tid, uint64_t start_ns)
{
	uint32_t seq = entry->seq | 1;

	store_relaxed(entry->seq, seq);
	write_barrier(); /* pairs with the reader's, before it loads seq again */
	entry->tid = tid;
	entry->start_ns = start_ns;
	prctl(PR_GET_NAME, entry->comm);
	store_release(entry->seq, seq + 1);
}

uint32_t kontend_roster_join(uint32_t tid, uint64_t start_ns)
{
	uint32_t place = last_place;
	struct app_threads **block;

	/* There are more places than there can be threads. */
	do
		place = place % NR_PLACES + 1;
	while (taken[place]);
	block = &blocks[(place - 1) / PLACES_PER_BLOCK];
	if (!*block) {
		*block = kontend_memory_add(APP_BLOCK_THREADS, 0, BLOCK_BYTES);
		if (!*block)
			return 0;
		kontend_memory_publish();
	}
	last_place = place;
	taken[place] = true;
	write_entry(entry_at(place), tid, start_ns);
	return place;
}

void kontend_roster_rename(uint32_t place)
{
	struct app_thread *entry;

	if (!place)
		return;
	entry = entry_at(place);
	kontend_setup_lock();
	write_entry(entry, entry->tid, entry->start_ns);
	kontend_setup_unlock();
}

void kontend_roster_leave(uint32_t place)
{
	taken[place] = false;
}

static void forget_roster(void)
{
	if (!blocks[0])
		return;
	memset(blocks, 0, sizeof(blocks));
	memset(taken, 0, sizeof(taken));
	last_place = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_roster);
}
