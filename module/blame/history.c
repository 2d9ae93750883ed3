// SPDX-License-Identifier: GPL-2.0-only
#include "blame/history.h"

#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "clock.h"

/*
 * Set @holder's state, and the ids that go with it, to what the current task mostly did between
 * the ticks @from and @now. Runs inside the guard.
 */
void kontend_history_judge(struct kontend_holder *holder, u64 from, u64 now)
{
	holder->state = KONTEND_HOLDER_UNKNOWN;
	holder->wait_id = 0;
	holder->cgroup_id = 0;
#ifdef CONFIG_SCHED_INFO
	if (2 * (local_clock() - current->sched_info.last_arrival) >=
	    kontend_clock_to_ns(kontend_clock_sub(now, from)))
		holder->state = KONTEND_HOLDER_RUNNING;
#endif
}
