// SPDX-License-Identifier: GPL-2.0-only
/* The time of 10,000 threads that sleep, wake all at once, and die. */
#include "guest/crowd.h"
#include "guest/thread_times.h"

TEST(ten_thousand_threads)
{
	struct crowd *crowd = crowd_start(10000);
	struct kontend *device = TIMING(.nr_pids = 1, .pids = { crowd->pid });

	expect_threads(_metadata, device, 10000, ANY_STATE);
	crowd_stir(crowd);
	expect_threads(_metadata, device, 10000, ANY_STATE);
	crowd_end(crowd);
	await_count(device, 0);
	expect_threads(_metadata, device, 0, 0);
	kontend_close(device);
}

TEST_HARNESS_MAIN
