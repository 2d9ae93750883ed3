// SPDX-License-Identifier: LGPL-2.1-or-later
/* The waits that a program reports itself, and their totals. */
#include <errno.h>
#include <inttypes.h>
#include <kontend/locks.h>

#include "lib/trace/contention.h"
#include "lib/trace/lock_wait.h"
#include "lib/trace/internal.h"
#include "lib/trace/stack_room.h"
#include "lib/trace/system.h"

#undef kontend_lock_waited

static __attribute__((noinline)) void record(const void *lock, uint64_t wait_ns, uint64_t spin_ns,
					     const void *caller)
{
	bool profiled = kontend_contention_running(), recorded = kontend_ring_prepare();
	int saved_errno = errno;
	struct app_wait wait;

	if (profiled || recorded)
		kontend_wait_begin(&wait, KONTEND_LOCK_USER, lock, caller);
	if (profiled)
		kontend_contention_add(wait.frames, wait.record.wait.stack.nr_user, wait_ns);
	if (recorded) {
		kontend_wait_describe(&wait);
		kontend_wait_write(&wait, wait_ns, spin_ns, 0);
	}
	errno = saved_errno;
}

__attribute__((noinline)) void kontend_lock_waited(const void *lock, uint64_t wait_ns,
						   uint64_t spin_ns)
{
	const uint64_t caller = (uintptr_t)__builtin_return_address(0);

	if (kontend_stack_has(RECORD_STACK_BYTES)) {
		record(lock, wait_ns, spin_ns, __builtin_return_address(0));
	} else if (!kontend_stack_has(TOTALS_STACK_BYTES)) {
		kontend_waits_drop();
		return;
	} else if (kontend_contention_running()) {
		kontend_contention_add(&caller, 1, wait_ns);
	}
	/* The totals come last, or a reader would count a wait not yet in the ring as dropped. */
	kontend_waits_add(KONTEND_LOCK_USER, wait_ns);
}

uint64_t kontend_lock_waits(void)
{
	struct shard_sum sum;

	kontend_waits_sum(KONTEND_LOCK_USER, &sum);
	return sum.count;
}

uint64_t kontend_lock_wait_ns(void)
{
	struct shard_sum sum;

	kontend_waits_sum(KONTEND_LOCK_USER, &sum);
	return sum.total_ns;
}

int kontend_lock_metrics(FILE *file)
{
	struct shard_sum sum;

	kontend_waits_sum(KONTEND_LOCK_USER, &sum);
	/* %f is avoided because its decimal point is the locale's. */
	if (fprintf(file,
		    "# HELP kontend_user_waits_total Waits for the program's own locks.\n"
		    "# TYPE kontend_user_waits_total counter\n"
		    "kontend_user_waits_total %" PRIu64 "\n"
		    "# HELP kontend_user_wait_seconds_total Time spent in those waits.\n"
		    "# TYPE kontend_user_wait_seconds_total counter\n"
		    "kontend_user_wait_seconds_total %llu.%09llu\n",
		    sum.count, sum.total_ns / NS_PER_SECOND, sum.total_ns % NS_PER_SECOND) < 0 ||
	    fflush(file))
		return -errno;
	return 0;
}
