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

void kontend_sink_write(struct kontend_ring *ring, const struct kontend_shape *shape,
			const struct kontend_wait *wait)
{
	struct kontend_stack stack = kontend_shape_stack(shape, wait);
	struct kontend_wait_record *record;
	u32 size = sizeof(*record) + kontend_stack_bytes(stack);

	record = kontend_ring_reserve(ring, size, wait->end);
	if (!record)
		return;

	record->key = wait->key;
	kontend_task_translate(&record->key, shape->pid_ns);
	record->header = (struct kontend_record){
		.type = KONTEND_RECORD_WAIT,
		.size = size,
		.context = wait->key.context,
		.tid = record->key.waiter.tid,
		.time = wait->end,
	};
	record->wait_ns = wait->wait_ns;
	record->spin_ns = wait->spin_ns;
	record->nested_ns = kontend_clock_to_ns(wait->nested);
	record->result = wait->result;
	stack.offset = sizeof(*record);
	record->stack = stack;
	kontend_shape_copy_frames((u64 *)(record + 1), wait, stack);
	kontend_ring_commit(ring, &record->header, size);
}

void kontend_sink_add(const struct kontend_listener *listener, const struct kontend_wait *wait,
		      unsigned int bucket)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);
	struct kontend_row *row;

	if (wait->wait_ns < listener->min_wait_ns)
		return;
	if (sink->table.sets) {
		row = kontend_table_row(&sink->table, &listener->shape, wait);
		kontend_row_add(row, wait->wait_ns, bucket);
		row->spin_ns += wait->spin_ns;
		row->failed += !!wait->result;
	}
	if (sink->ring.header)
		kontend_sink_write(&sink->ring, &listener->shape, wait);
}
