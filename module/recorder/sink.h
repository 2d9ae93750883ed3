/* SPDX-License-Identifier: GPL-2.0-only */
/* The side of a recorder that waits see. What takes a wait runs inside the guard. */
#ifndef KONTEND_RECORDER_SINK_H
#define KONTEND_RECORDER_SINK_H

#include <linux/percpu.h>

#include "clock.h"
#include "describe/task.h"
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

bool kontend_sink_is_urgent(const struct kontend_listener *listener);
void kontend_sink_add(const struct kontend_listener *listener, const struct kontend_wait *wait,
		      unsigned int bucket);
void kontend_sink_write(struct kontend_ring *ring, const struct kontend_shape *shape,
			const struct kontend_wait *wait);

/* Find a spin's row while it has nothing better to do. */
static __always_inline void kontend_sink_prepare(const struct kontend_listener *listener,
						 const struct kontend_wait *wait)
{
	struct kontend_table *table = &raw_cpu_ptr(listener->sinks)->table;

	/* A wait that turns out too short must not have pushed a row out. */
	if (!table->sets || listener->min_wait_ns)
		return;
	table->prepared = kontend_table_row(table, &listener->shape, wait);
	table->prepared_id = wait->id;
}

/* Spares a copy the handling of odd addresses. Sparse lacks the builtin. */
#ifdef __CHECKER__
#define KONTEND_WORDS(pointer) (pointer)
#else
#define KONTEND_WORDS(pointer) __builtin_assume_aligned(pointer, sizeof(u64))
#endif

static __always_inline void __kontend_sink_write(struct kontend_ring *ring,
						 const struct kontend_wait *wait,
						 struct kontend_stack stack,
						 struct pid_namespace *pid_ns)
{
	u32 size = sizeof(wait->record) + kontend_stack_bytes(stack);
	struct kontend_wait_record *record;

	BUILD_BUG_ON(offsetof(typeof(*wait), kernel_frames) != offsetofend(typeof(*wait), record));
	record = kontend_ring_reserve(ring, size, wait->record.header.time);
	if (unlikely(!record))
		return;
	unsafe_memcpy(KONTEND_WORDS(record), KONTEND_WORDS(&wait->record),
		      sizeof(*record) + stack.nr_kernel * sizeof(u64),
		      /* the frames follow the record in both */);
	if (stack.nr_user)
		memcpy((u64 *)(record + 1) + stack.nr_kernel, wait->user_frames,
		       stack.nr_user * sizeof(u64));

	kontend_task_translate(&record->key, pid_ns);
	record->header.type = KONTEND_RECORD_WAIT;
	record->header.size = size;
	record->header.context = record->key.context;
	record->header.tid = record->key.waiter.tid;
	if (unlikely(wait->nested))
		record->nested_ns = kontend_clock_to_ns(wait->nested);
	stack.offset = sizeof(*record);
	record->stack = stack;
	kontend_ring_commit(ring, &record->header, size);
}

/*
 * As kontend_sink_add(), but shorter for a spin whose row is still where it was found.
 * Only an @urgent wait can have a listener with rings.
 */
static __always_inline void kontend_sink_add_spin(const struct kontend_listener *listener,
						  const struct kontend_wait *wait,
						  unsigned int bucket, bool urgent)
{
	struct kontend_sink *sink = raw_cpu_ptr(listener->sinks);
	const struct kontend_shape *shape = &listener->shape;

	if (unlikely(sink->table.prepared_id != wait->id)) {
		kontend_sink_add(listener, wait, bucket);
		return;
	}
	kontend_row_add(sink->table.prepared, wait->record.wait_ns, bucket);
	if (!urgent || !sink->ring.takes_waits)
		return;

	/* The usual case gets a copy of the code that has nothing to spare. */
	if (likely(wait->nr_kernel <= shape->depth && !wait->nr_user &&
		   shape->pid_ns == &init_pid_ns))
		__kontend_sink_write(&sink->ring, wait,
				     (struct kontend_stack){ .nr_kernel = wait->nr_kernel },
				     &init_pid_ns);
	else
		kontend_sink_write(&sink->ring, shape, wait);
}

#endif
