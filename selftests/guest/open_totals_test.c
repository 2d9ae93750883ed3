// SPDX-License-Identifier: GPL-2.0-only
/* The totals while waits begin and end. Nothing else in the guest waits to read a per-CPU rwsem. */
#include <stddef.h>

#include "guest/recording.h"

#define TYPE KONTEND_LOCK_PERCPU_RWSEM_READ

struct watcher {
	struct kontend *device;
	bool stop;
	unsigned int falls;
	uint64_t last_ns;
};

static void *watch(void *data)
{
	struct watcher *watcher = data;
	bool stop;

	do {
		struct kontend_totals totals = { .size = sizeof(totals), .type = TYPE };

		stop = __atomic_load_n(&watcher->stop, __ATOMIC_ACQUIRE);
		MUST(kontend_get_totals(watcher->device, &totals));
		watcher->falls += totals.wait_ns + totals.open_ns < watcher->last_ns;
		watcher->last_ns = totals.wait_ns + totals.open_ns;
	} while (!stop);
	return NULL;
}

TEST(slow_time_never_falls_and_never_counts_twice)
{
	struct kontend_totals totals = { .size = sizeof(totals), .type = TYPE };
	struct watcher watcher = { 0 };
	pthread_t thread;
	struct duel duel;

	MUST(reload_module(""));
	watcher.device = open_device();
	MUST(-pthread_create(&thread, NULL, watch, &watcher));
	duel = fight(
		REQUEST(.lock = TYPE, .rounds = 40, .hold_us = 2000, .mode = FIXTURE_HOLD_ASLEEP));
	__atomic_store_n(&watcher.stop, true, __ATOMIC_RELEASE);
	MUST(-pthread_join(thread, NULL));

	MUST(kontend_get_totals(watcher.device, &totals));
	EXPECT_EQ(watcher.falls, 0);
	EXPECT_EQ(totals.count, 40);
	EXPECT_EQ(totals.open_count, 0);
	EXPECT_EQ(totals.oldest_ns, 0);
	EXPECT_GE(watcher.last_ns, totals.wait_ns);
	EXPECT_LE(watcher.last_ns, duel.waiter.request.wait_ns / 100 * 101);
	kontend_close(watcher.device);
}

TEST(slow_the_released_size_still_works)
{
	struct kontend_totals totals = { .size = offsetof(struct kontend_totals, open_count),
					 .type = TYPE,
					 .open_count = 77 };
	struct kontend *device = open_device();

	MUST(kontend_get_totals(device, &totals));
	EXPECT_EQ(totals.size, offsetof(struct kontend_totals, open_count));
	EXPECT_EQ(totals.open_count, 77);
	kontend_close(device);
}

TEST_HARNESS_MAIN
