// SPDX-License-Identifier: GPL-2.0-only
#include "device/stats.h"

#include <linux/sizes.h>
#include <linux/slab.h>

#include "batch.h"
#include "clock.h"
#include "control/lifecycle.h"
#include "describe/task.h"
#include "guard.h"
#include "recorder/table_read.h"

#define STEP_BYTES SZ_32K
/* A position in a table has a set in this many bits, and the read's hold above them. */
#define SET_BITS 24

/* The resident recorder keeps the initial namespace's ids, whoever reads it. */
static void translate_rows(const struct kontend_table_read *read, struct pid_namespace *ns)
{
	struct kontend_row_record *row;
	size_t offset;

	rcu_read_lock();
	for (offset = 0; offset < read->used; offset += row->header.size) {
		row = read->buffer + offset;
		kontend_task_translate(&row->key, ns);
		row->header.tid = row->key.waiter.tid;
	}
	rcu_read_unlock();
}

/* Returns 1 when the batch is full, 0 at the table's end. */
static int read_table(struct kontend_recorder *recorder, struct kontend_table_read *read,
		      struct kontend_batch *batch, struct pid_namespace *ns)
{
	int err;

	for (;;) {
		read->set = kontend_table_next_used(read->table, read->set);
		if (read->set >= read->table->nr_sets)
			return 0;
		/* Rows are gone once cleared, so make sure first that they can be delivered. */
		if (!kontend_batch_has_room(batch, STEP_BYTES) ||
		    !kontend_batch_is_writable(batch, STEP_BYTES))
			return 1;

		/* Never hold the mutex across a page fault, which the caller could stall. */
		if (mutex_lock_killable(&recorder->mutex))
			return 1;
		read->used = 0;
		read->header.time = ktime_get_ns();
		kontend_guard_call(read->header.cpu, kontend_table_read, read);
		mutex_unlock(&recorder->mutex);
		translate_rows(read, ns);
		err = kontend_batch_append(batch, read->buffer, read->used);
		if (err)
			return err;
		cond_resched();
	}
}

/* Each CPU has two of the cursor's parts: its waits, and then its holds. */
static int read_tables(struct kontend_recorder *recorder, struct kontend_table_read *read,
		       struct kontend_batch *batch, struct pid_namespace *ns)
{
	unsigned int part = kontend_batch_part(batch);
	int full;

	read->set = kontend_batch_position(batch) & GENMASK(SET_BITS - 1, 0);
	read->hold = min_t(u32, kontend_batch_position(batch) >> SET_BITS, KONTEND_TABLE_HOLDS);
	for (; part / 2 < nr_cpu_ids; part++, read->set = 0) {
		struct kontend_recorder_cpu *local;
		unsigned int cpu = part / 2;

		if (!cpu_possible(cpu))
			continue;
		local = kontend_recorder_cpu(recorder, cpu);
		read->table = part % 2 ? &local->holds : &local->table;
		read->header.type = part % 2 ? KONTEND_RECORD_HOLD : KONTEND_RECORD_ROW;
		read->header.cpu = cpu;
		full = read_table(recorder, read, batch, ns);
		if (full <= 0)
			kontend_table_end_read(read);
		if (full) {
			kontend_batch_resume_at(batch, part, read->hold << SET_BITS | read->set);
			return min(full, 0);
		}
		if (read->clear)
			WRITE_ONCE(read->table->cleared_at, kontend_clock_read());
	}
	batch->cursor = 0;
	return 0;
}

static void read_coverage(struct kontend_recorder *recorder, struct kontend_read_stats *request)
{
	kontend_recorder_update_coverage(recorder);
	request->duration_ns = recorder->total.duration_ns - recorder->cleared.duration_ns;
	request->missed = recorder->total.missed - recorder->cleared.missed;
	request->blind = recorder->blind;
	request->spin_watch = recorder->spin_watch;
	if (request->flags & KONTEND_STATS_CLEAR) {
		recorder->cleared = recorder->total;
		recorder->blind = 0;
		recorder->spin_watch = (struct kontend_spin_watch){};
	}
}

int kontend_stats_read(struct kontend_recorder *recorder, struct kontend_read_stats *request,
		       struct pid_namespace *reader_ns)
{
	struct kontend_table_read read = {
		.clear = request->flags & KONTEND_STATS_CLEAR,
		.capacity = STEP_BYTES,
	};
	int err;

	BUILD_BUG_ON(STEP_BYTES < KONTEND_TABLE_READ_BYTES || STEP_BYTES > KONTEND_MIN_READ_BYTES);
	if ((request->flags & ~KONTEND_STATS_CLEAR) || request->reserved)
		return -EINVAL;
	if (!(recorder->config.flags & KONTEND_CONFIG_STATS))
		return -ENODATA;
	err = kontend_batch_start(&request->batch);
	if (err)
		return err;
	if (!kontend_batch_is_writable(&request->batch, STEP_BYTES))
		return -EFAULT;
	read.buffer = kvmalloc(STEP_BYTES, GFP_KERNEL);
	if (!read.buffer)
		return -ENOMEM;

	err = mutex_lock_interruptible(&recorder->mutex);
	if (err)
		goto free;
	request->duration_ns = 0;
	request->missed = 0;
	request->blind = 0;
	request->spin_watch = (struct kontend_spin_watch){};
	if (!request->batch.cursor) {
		read_coverage(recorder, request);
		kontend_recorder_settle(recorder);
	}
	mutex_unlock(&recorder->mutex);

	/* Tables with another namespace's ids were translated when they were written. */
	if (recorder->format.pid_ns != &init_pid_ns)
		reader_ns = &init_pid_ns;
	err = read_tables(recorder, &read, &request->batch, reader_ns);
	request->dropped_count = read.dropped.count;
	request->dropped_wait_ns = read.dropped.wait_ns;
	request->dropped_spin_ns = read.dropped.spin_ns;
free:
	kvfree(read.buffer);
	return err;
}
