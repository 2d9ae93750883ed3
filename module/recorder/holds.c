// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/holds.h"

bool kontend_hold_is_too_short(const struct kontend_wait *wait, u64 min_wait_ns)
{
	u64 ticks = kontend_clock_sub(kontend_clock_read(), READ_ONCE(wait->start));

	return kontend_clock_to_ns(ticks) < min_wait_ns;
}

/* The table has no row with @tag. Returns NULL if the wait @id has gone. */
struct kontend_row *kontend_hold_add_row(const struct kontend_recorder *recorder,
					 const struct kontend_wait *wait, u64 id,
					 const struct kontend_holder *holder, u64 tag)
{
	struct kontend_recorder_cpu *local = raw_cpu_ptr(recorder->cpus);

	/* The waiter may be rewriting @wait, which is detected below. */
	data_race(local->held_up = *wait);
	if (!kontend_wait_is_still(wait, id))
		return NULL;
	local->held_up.holder =
		(struct kontend_holder){ .task = holder->task, .stack_id = holder->stack_id };
	local->held_up.record.header.flags |= KONTEND_FLAG_BLAME;
	return kontend_table_add_row(&local->holds, &recorder->format, &local->held_up, tag);
}

void __kontend_dispatch_hold(unsigned long recorders, const struct kontend_wait *wait, u64 id,
			     const struct kontend_holder *holder, struct kontend_hold hold)
{
	for (; recorders; recorders &= recorders - 1)
		kontend_dispatch_hold_to(__ffs(recorders), wait, id, holder, hold);
}
