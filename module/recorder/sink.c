// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/sink.h"

#include "clock.h"
#include "describe/task.h"

/* Find a spin's row while it has nothing better to do. */
void kontend_sink_prepare(const struct kontend_listener *listener, const struct kontend_wait *wait)
{
	struct kontend_table *table = &raw_cpu_ptr(listener->sinks)->table;

	/* A wait that turns out too short must not have pushed a row out. */
	if (!table->sets || listener->min_wait_ns)
		return;
	table->prepared = kontend_table_row(table, &listener->shape, wait);
	table->prepared_id = wait->id;
}

static void count_wait(struct kontend_table *table, const struct kontend_shape *shape,
		       const struct kontend_wait *wait, const struct kontend_outcome *outcome)
{
	struct kontend_row *row = table->prepared;

	if (table->prepared_id != wait->id)
		row = kontend_table_row(table, shape, wait);
	kontend_row_add(row, outcome->wait_ns, kontend_bucket(outcome->wait_ns));
	row->spin_ns += outcome->spin_ns;
	row->failed += !!outcome->result;
}

static void write_wait(struct kontend_ring *ring, const struct kontend_shape *shape,
		       const struct kontend_wait *wait, const struct kontend_outcome *outcome)
{
	struct kontend_stack stack = kontend_shape_stack(shape, wait);
	struct kontend_wait_record *record;
	u32 size = sizeof(*record) + kontend_stack_bytes(stack);

	record = kontend_ring_reserve(ring, size, outcome->end);
	if (!record)
		return;

	record->key = wait->key;
	kontend_task_translate(&record->key, shape->pid_ns);
	record->header = (struct kontend_record){
		.type = KONTEND_RECORD_WAIT,
		.size = size,
		.context = wait->key.context,
		.tid = record->key.waiter.tid,
		.time = outcome->end,
	};
	record->wait_ns = outcome->wait_ns;
	record->spin_ns = outcome->spin_ns;
	record->nested_ns = kontend_clock_to_ns(wait->nested);
	record->result = outcome->result;
	stack.offset = sizeof(*record);
	record->stack = stack;
	kontend_shape_copy_frames((u64 *)(record + 1), wait, stack);
	kontend_ring_commit(ring, &record->header, size);
}

void kontend_sink_add(const struct kontend_listener *listener, const struct kontend_wait *wait,
		      const struct kontend_outcome *outcome)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);

	if (outcome->wait_ns < listener->min_wait_ns)
		return;
	if (sink->table.sets)
		count_wait(&sink->table, &listener->shape, wait, outcome);
	if (sink->ring.header)
		write_wait(&sink->ring, &listener->shape, wait, outcome);
}
