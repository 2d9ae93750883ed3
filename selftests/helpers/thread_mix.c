// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that spend their time in known ways. From the start, one waits for a mutex and one
 * sleeps in idle_away(). For each line on standard input, two more compete for a CPU, one waits
 * for another mutex, and all three exit; the round's accounts are then printed as JSON.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "fixture/driver.h"
#include "os/clock.h"

/* Threads cannot account for their own exits, which take about 35 ms on a debug kernel. */
#define ROUND_NS (900 * NS_PER_MS)

struct account {
	pthread_t thread;
	uint64_t running_ns;
	uint64_t queued_ns;
	uint64_t lock_ns;
};

static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;

static void read_account(struct account *account)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");

	/* This brings the scheduler's accounts up to date. */
	read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (!file ||
	    fscanf(file, "%" SCNu64 " %" SCNu64, &account->running_ns, &account->queued_ns) != 2)
		err(1, "schedstat");
	fclose(file);
}

static void *compete(void *account)
{
	uint64_t end_ns = read_clock_ns(CLOCK_MONOTONIC) + ROUND_NS;

	pin_thread(0, 1);
	while (read_clock_ns(CLOCK_MONOTONIC) < end_ns)
		;
	read_account(account);
	return NULL;
}

static void *wait_for_round(void *data)
{
	uint64_t start_ns = read_clock_ns(CLOCK_MONOTONIC);
	struct account *account = data;

	pthread_mutex_lock(&round_lock);
	account->lock_ns = read_clock_ns(CLOCK_MONOTONIC) - start_ns;
	pthread_mutex_unlock(&round_lock);
	read_account(account);
	return NULL;
}

static void *get_stuck(void *unused)
{
	pthread_mutex_lock(&stuck_lock);
	return NULL;
}

static void *idle_away(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void start(struct account *account, void *(*function)(void *))
{
	if (pthread_create(&account->thread, NULL, function, account))
		errx(1, "cannot create a thread");
}

static void run_round(void)
{
	struct account one, other, waiter, before, after;
	uint64_t running_ns, queued_ns;

	read_account(&before);
	pthread_mutex_lock(&round_lock);
	start(&waiter, wait_for_round);
	start(&one, compete);
	start(&other, compete);
	pthread_join(one.thread, NULL);
	pthread_join(other.thread, NULL);
	pthread_mutex_unlock(&round_lock);
	pthread_join(waiter.thread, NULL);
	read_account(&after);
	running_ns = one.running_ns + other.running_ns + waiter.running_ns + after.running_ns -
		     before.running_ns;
	queued_ns = one.queued_ns + other.queued_ns + waiter.queued_ns + after.queued_ns -
		    before.queued_ns;
	printf("{\"running_ns\": %" PRIu64 ", \"queued_ns\": %" PRIu64 ", \"lock_ns\": %" PRIu64
	       "}\n",
	       running_ns, queued_ns, waiter.lock_ns);
	fflush(stdout);
}

int main(void)
{
	struct account stuck, idle;
	char line[16];

	pin_thread(0, 0);
	pthread_mutex_lock(&stuck_lock);
	start(&stuck, get_stuck);
	start(&idle, idle_away);
	while (fgets(line, sizeof(line), stdin))
		run_round();
	return 0;
}
