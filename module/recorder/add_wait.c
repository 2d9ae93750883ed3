// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/add_wait.h"

void kontend_write_wait(struct kontend_ring *ring, const struct kontend_wait_format *format,
			const struct kontend_wait *wait)
{
	__kontend_write_wait(ring, format, wait, false);
}

static u64 time_before_clearing(const struct kontend_table *table, const struct kontend_wait *wait)
{
	u64 ticks = kontend_clock_sub(READ_ONCE(table->cleared_at), wait->start);

	return ticks ? min_t(u64, kontend_clock_to_ns(ticks), wait->record.wait_ns) : 0;
}

static void add_sleep(struct kontend_recorder_cpu *local, const struct kontend_wait_record *record)
{
	typeof(&local->sleeps[0]) sum = &local->sleeps[record->key.type];

	WRITE_ONCE(sum->count, sum->count + 1);
	WRITE_ONCE(sum->wait_ns, sum->wait_ns + record->wait_ns);
}

void kontend_recorder_add_wait(const struct kontend_recorder *recorder,
			       const struct kontend_wait *wait, unsigned int bucket)
{
	struct kontend_recorder_cpu *local = raw_cpu_ptr(recorder->cpus);
	struct kontend_row *row;

	if (wait->record.wait_ns < recorder->min_wait_ns)
		return;
	if (kontend_table_exists(&local->table)) {
		if (wait->record.header.flags & KONTEND_FLAG_SLEEP)
			add_sleep(local, &wait->record);
		row = kontend_table_row(&local->table, &recorder->format, wait);
		kontend_row_add(row, wait->record.wait_ns, bucket);
		row->spin_ns += wait->record.spin_ns;
		row->failed += !!wait->record.result;
		row->earlier_ns += time_before_clearing(&local->table, wait);
	}
	if (local->ring.takes_waits)
		kontend_write_wait(&local->ring, &recorder->format, wait);
}
