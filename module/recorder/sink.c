// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/sink.h"

/* Must it get each wait as it ends? Rings are read without asking, and ids can be reused. */
bool kontend_sink_is_urgent(const struct kontend_listener *listener)
{
	u32 rings = listener->shape.flags & (KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS);

	return rings == KONTEND_CONFIG_EVENTS || listener->shape.pid_ns != &init_pid_ns;
}

void kontend_sink_write(struct kontend_ring *ring, const struct kontend_shape *shape,
			const struct kontend_wait *wait)
{
	__kontend_sink_write(ring, wait, kontend_shape_stack(shape, wait), shape->pid_ns);
}

void kontend_sink_add(const struct kontend_listener *listener, const struct kontend_wait *wait,
		      unsigned int bucket)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);
	struct kontend_row *row;

	if (wait->record.wait_ns < listener->min_wait_ns)
		return;
	if (sink->table.sets) {
		row = kontend_table_row(&sink->table, &listener->shape, wait);
		kontend_row_add(row, wait->record.wait_ns, bucket);
		row->spin_ns += wait->record.spin_ns;
		row->failed += !!wait->record.result;
	}
	if (sink->ring.takes_waits)
		kontend_sink_write(&sink->ring, &listener->shape, wait);
}
