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
		      const struct kontend_outcome *outcome);

/* Count a spin in the row found for it. False if kontend_sink_add() must do the work. */
static __always_inline bool kontend_sink_add_prepared(const struct kontend_listener *listener,
						      const struct kontend_wait *wait, u64 wait_ns,
						      unsigned int bucket)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);

	if (sink->table.prepared_id != wait->id || sink->ring.header)
		return false;
	kontend_row_add(sink->table.prepared, wait_ns, bucket);
	return true;
}

#endif
