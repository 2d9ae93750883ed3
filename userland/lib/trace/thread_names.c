// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/thread_names.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/trace/memory.h"

#define SLOTS_PER_BLOCK 511
#define MAX_BLOCKS 64
#define NR_SLOTS (MAX_BLOCKS * SLOTS_PER_BLOCK)
#define BLOCK_BYTES (sizeof(struct app_threads) + SLOTS_PER_BLOCK * sizeof(struct app_thread))

/* Slots count from 1 and are reused in turn, so the oldest names are the first to be lost. */
static struct app_threads *blocks[MAX_BLOCKS];
static bool taken[NR_SLOTS + 1];
static uint32_t last_slot;

static struct app_thread *entry_at(uint32_t slot)
{
	return &blocks[(slot - 1) / SLOTS_PER_BLOCK]->threads[(slot - 1) % SLOTS_PER_BLOCK];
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

uint32_t kontend_thread_name_add(uint32_t tid, uint64_t start_ns)
{
	uint32_t slot = last_slot;
	struct app_threads **block;

	/* This ends, as there are more slots than there can be threads. */
	do
		slot = slot % NR_SLOTS + 1;
	while (taken[slot]);
	block = &blocks[(slot - 1) / SLOTS_PER_BLOCK];
	if (!*block) {
		*block = kontend_memory_add(APP_BLOCK_THREADS, 0, BLOCK_BYTES);
		if (!*block)
			return 0;
		kontend_memory_publish();
	}
	last_slot = slot;
	taken[slot] = true;
	write_entry(entry_at(slot), tid, start_ns);
	return slot;
}

void kontend_thread_name_update(uint32_t slot)
{
	struct app_thread *entry;

	if (!slot)
		return;
	entry = entry_at(slot);
	kontend_setup_lock();
	write_entry(entry, entry->tid, entry->start_ns);
	kontend_setup_unlock();
}

void kontend_thread_name_release(uint32_t slot)
{
	taken[slot] = false;
}

static void forget_names(void)
{
	if (!blocks[0])
		return;
	memset(blocks, 0, sizeof(blocks));
	memset(taken, 0, sizeof(taken));
	last_slot = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_names);
}
