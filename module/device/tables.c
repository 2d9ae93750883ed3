// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tables are read in groups, whose CPUs all take their steps at the same time. The cursor has room
 * for a position in one table. So a group has as many tables as are sure to fit into the batch,
 * and a table that may not fit is read alone.
 */
#include "device/tables.h"

#include <linux/slab.h>
#include <linux/smp.h>

#include "batch.h"
#include "clock.h"
#include "describe/task.h"
#include "guard.h"
#include "recorder/table_read.h"

#define MAX_LANES 64
/* A position in a table has a set in this many bits, and the read's hold above them. */
#define SET_BITS 24

static_assert(KONTEND_STEP_BYTES >= KONTEND_TABLE_READ_BYTES);
static_assert(KONTEND_STEP_BYTES <= KONTEND_MIN_READ_BYTES);

/* One table of a group. Its buffer stays for the next group. */
struct lane {
	struct kontend_table_read read;
	bool is_due; /* its CPU has yet to take this step */
};

struct kontend_tables_read {
	struct kontend_recorder *recorder;
	struct kontend_batch *batch;
	struct pid_namespace *ns;
	bool clear;
	struct cpumask cpus; /* that take this step */
	unsigned int nr_lanes;
	struct lane lanes[MAX_LANES];
};

#define for_each_lane(lane, read) \
	for (lane = (read)->lanes; lane < (read)->lanes + (read)->nr_lanes; lane++)

static bool alloc_lane(struct lane *lane)
{
	if (!lane->read.buffer)
		lane->read.buffer = kvmalloc(KONTEND_STEP_BYTES, GFP_KERNEL);
	return lane->read.buffer;
}

/* A read can do with one lane, so it needs no memory after this. */
struct kontend_tables_read *kontend_tables_read_alloc(void)
{
	struct kontend_tables_read *read = kvzalloc(sizeof(*read), GFP_KERNEL);

	if (read && alloc_lane(read->lanes))
		return read;
	kvfree(read);
	return NULL;
}

void kontend_tables_read_free(struct kontend_tables_read *read)
{
	unsigned int index;

	for (index = 0; index < MAX_LANES; index++)
		kvfree(read->lanes[index].read.buffer);
	kvfree(read);
}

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

/* Returns how many lanes have a step to take. */
static unsigned int plan_step(struct kontend_tables_read *read)
{
	unsigned int count = 0;
	struct lane *lane;

	cpumask_clear(&read->cpus);
	for_each_lane(lane, read) {
		lane->read.set = kontend_table_next_used(lane->read.table, lane->read.set);
		lane->read.used = 0;
		lane->read.header.time = ktime_get_ns();
		lane->is_due = lane->read.set < lane->read.table->nr_sets;
		if (lane->is_due && !kontend_guard_is_lent(lane->read.header.cpu))
			__cpumask_set_cpu(lane->read.header.cpu, &read->cpus);
		count += lane->is_due;
	}
	return count;
}

/* Runs in an interrupt. Each CPU writes only its own lanes. */
static void step_here(void *data)
{
	struct kontend_tables_read *read = data;
	struct lane *lane;

	for_each_lane(lane, read) {
		if (lane->read.header.cpu != smp_processor_id() || !lane->is_due)
			continue;
		kontend_guard_call_here(kontend_table_read, &lane->read);
		lane->is_due = false;
	}
}

static void take_step(struct kontend_tables_read *read)
{
	struct lane *lane;

	on_each_cpu_mask(&read->cpus, step_here, read, true);
	/* That has passed over the CPUs that are offline or isolated. */
	for_each_lane(lane, read) {
		if (lane->is_due)
			kontend_guard_call(lane->read.header.cpu, kontend_table_read, &lane->read);
	}
}

/* Returns 0 once all of the group's tables are read, and 1 if the batch cannot take a step. */
static int read_group(struct kontend_tables_read *read)
{
	struct lane *lane;
	size_t bytes;
	int err;

	while ((bytes = plan_step(read) * KONTEND_STEP_BYTES)) {
		/* Rows are gone once cleared, so make sure first that they can be delivered. */
		if (!kontend_batch_has_room(read->batch, bytes) ||
		    !kontend_batch_is_writable(read->batch, bytes))
			return 1;

		/* Never hold the mutex across a page fault, which the caller could stall. */
		if (mutex_lock_killable(&read->recorder->mutex))
			return 1;
		take_step(read);
		mutex_unlock(&read->recorder->mutex);
		for_each_lane(lane, read) {
			translate_rows(&lane->read, read->ns);
			err = kontend_batch_append(read->batch, lane->read.buffer, lane->read.used);
			if (err)
				return err;
		}
		cond_resched();
	}
	return 0;
}

/* Each CPU has two of the cursor's parts: its waits, and then its holds. NULL if there is none. */
static struct kontend_table *table_of(const struct kontend_recorder *recorder, unsigned int part)
{
	struct kontend_recorder_cpu *local;

	if (!cpu_possible(part / 2))
		return NULL;
	local = kontend_recorder_cpu(recorder, part / 2);
	return part % 2 ? &local->holds : &local->table;
}

static void add_lane(struct kontend_tables_read *read, unsigned int part, u32 position)
{
	struct kontend_table_read *lane = &read->lanes[read->nr_lanes++].read;

	*lane = (struct kontend_table_read){
		.table = table_of(read->recorder, part),
		.header.type = part % 2 ? KONTEND_RECORD_HOLD : KONTEND_RECORD_ROW,
		.header.cpu = part / 2,
		.clear = read->clear,
		.set = position & GENMASK(SET_BITS - 1, 0),
		.hold = min_t(u32, position >> SET_BITS, KONTEND_TABLE_HOLDS),
		.buffer = lane->buffer,
		.capacity = KONTEND_STEP_BYTES,
	};
}

/*
 * Make a group of the tables from *@part on, and move that past them. Returns the part of its first
 * lane. A table that is under way, at @position, stays alone.
 */
static unsigned int form_group(struct kontend_tables_read *read, unsigned int *part, u32 position)
{
	unsigned int first = *part;
	size_t bytes = 0;

	for (read->nr_lanes = 0; *part / 2 < nr_cpu_ids; ++*part, position = 0) {
		struct kontend_table *table = table_of(read->recorder, *part);

		if (!table)
			continue;
		if (!position && kontend_table_next_used(table, 0) >= table->nr_sets) {
			if (read->clear)
				WRITE_ONCE(table->cleared_at, kontend_clock_read());
			continue;
		}
		bytes += position ? read->batch->capacity :
				    kontend_table_read_limit(table) + KONTEND_STEP_BYTES;
		if (!read->nr_lanes)
			first = *part;
		else if (read->nr_lanes == MAX_LANES ||
			 !kontend_batch_has_room(read->batch, bytes) ||
			 !alloc_lane(&read->lanes[read->nr_lanes]))
			break;
		add_lane(read, *part, position);
	}
	return first;
}

static void count_dropped(struct kontend_tables_read *read, struct kontend_read_stats *request)
{
	struct lane *lane;

	for_each_lane(lane, read) {
		request->dropped_count += lane->read.dropped.count;
		request->dropped_wait_ns += lane->read.dropped.wait_ns;
		request->dropped_spin_ns += lane->read.dropped.spin_ns;
	}
}

/* Let go of the group's tables. If @is_whole, they have been read to their ends. */
static void end_group(struct kontend_tables_read *read, bool is_whole)
{
	struct lane *lane;

	for_each_lane(lane, read) {
		kontend_table_end_read(&lane->read);
		if (is_whole && read->clear)
			WRITE_ONCE(lane->read.table->cleared_at, kontend_clock_read());
	}
}

/* Fill @request's batch, from its cursor on. Rows get the ids of @ns. */
int kontend_tables_read(struct kontend_tables_read *read, struct kontend_recorder *recorder,
			struct kontend_read_stats *request, struct pid_namespace *ns)
{
	const struct kontend_table_read *alone = &read->lanes[0].read;
	struct kontend_batch *batch = &request->batch;
	unsigned int part = kontend_batch_part(batch), first;
	u32 position = kontend_batch_position(batch);
	size_t used_before;
	int full;

	read->recorder = recorder;
	read->batch = batch;
	read->ns = ns;
	read->clear = request->flags & KONTEND_STATS_CLEAR;
	request->dropped_count = 0;
	request->dropped_wait_ns = 0;
	request->dropped_spin_ns = 0;
	for (;; position = 0) {
		first = form_group(read, &part, position);
		if (!read->nr_lanes) {
			batch->cursor = 0;
			return 0;
		}
		used_before = batch->used;
		full = read_group(read);
		if (full)
			break;
		count_dropped(read, request);
		end_group(read, true);
	}

	if (full > 0 && read->nr_lanes == 1) {
		kontend_batch_resume_at(batch, first, alone->hold << SET_BITS | alone->set);
		return 0;
	}
	/* The group had room, so the buffer is bad. What was not cleared is read again. */
	end_group(read, false);
	if (read->clear)
		count_dropped(read, request);
	else
		batch->used = used_before;
	kontend_batch_resume_at(batch, first, 0);
	return full > 0 && (batch->used || request->dropped_count) ? 0 : -EFAULT;
}
