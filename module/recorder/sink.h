/* SPDX-License-Identifier: GPL-2.0-only */
/* The side of a recorder that waits see. All of this runs inside the guard. */
#ifndef KONTEND_RECORDER_SINK_H
#define KONTEND_RECORDER_SINK_H

#include <linux/percpu.h>

#include "recorder/filter.h"
#include "recorder/ring.h"
#include "recorder/table.h"

/* One CPU's share. A CPU that is filtered out has neither part. */
struct kontend_sink {
	struct kontend_table table;
	struct kontend_ring ring;
};

/* Read-only while the dispatcher has it. */
struct kontend_listener {
	struct kontend_sink __percpu *sinks;
	u64 min_wait_ns;
	u64 epoch; /* grows with each enable of any recorder */
	unsigned int slot;
	struct kontend_shape shape;
	struct kontend_filter filter;
};

void kontend_sink_prepare(const struct kontend_listener *listener, const struct kontend_wait *wait);
void kontend_sink_add(const struct kontend_listener *listener, const struct kontend_wait *wait,
		      unsigned int bucket);
void kontend_sink_write(struct kontend_ring *ring, const struct kontend_shape *shape,
			const struct kontend_wait *wait);

/* The same as kontend_sink_add(), but shorter if the spin's row is still where it was found. */
static __always_inline void kontend_sink_add_spin(const struct kontend_listener *listener,
						  const struct kontend_wait *wait,
						  unsigned int bucket)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);

	if (unlikely(sink->table.prepared_id != wait->id)) {
		kontend_sink_add(listener, wait, bucket);
		return;
	}
	kontend_row_add(sink->table.prepared, wait->wait_ns, bucket);
	if (unlikely(sink->ring.header))
		kontend_sink_write(&sink->ring, &listener->shape, wait);
}

#endif
