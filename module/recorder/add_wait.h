/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding a wait to one recorder's table and ring. All of these run inside the guard. */
#ifndef KONTEND_RECORDER_ADD_WAIT_H
#define KONTEND_RECORDER_ADD_WAIT_H

#include "clock.h"
#include "describe/task.h"
#include "recorder/find_row.h"
#include "recorder/recorder.h"

void kontend_recorder_add_wait(const struct kontend_recorder *recorder,
			       const struct kontend_wait *wait, unsigned int bucket);
void kontend_write_wait(struct kontend_ring *ring, const struct kontend_wait_format *format,
			const struct kontend_wait *wait);

/*
 * Look up a spin's row when it begins, so that this need not be done with the lock held. @recorder
 * is NULL if it has just gone.
 */
static __always_inline void kontend_recorder_prepare_row(const struct kontend_recorder *recorder,
							 const struct kontend_wait *wait)
{
	struct kontend_table *table;

	/* A wait that turns out too short must not have pushed a row out. */
	if (unlikely(!recorder || recorder->min_wait_ns))
		return;
	table = &raw_cpu_ptr(recorder->cpus)->table;
	if (!kontend_table_exists(table))
		return;
	table->prepared = kontend_table_row(table, &recorder->format, wait, true);
	table->prepared_id = wait->id;
}

/* This lets a copy omit the code for unaligned addresses. Sparse lacks the builtin. */
#ifdef __CHECKER__
#define KONTEND_WORDS(pointer) (pointer)
#else
#define KONTEND_WORDS(pointer) __builtin_assume_aligned(pointer, sizeof(u64))
#endif

/* @as_saved is a constant: the record takes just the kernel frames and the ids that @wait has. */
static __always_inline void __kontend_write_wait(struct kontend_ring *ring,
						 const struct kontend_wait_format *format,
						 const struct kontend_wait *wait, bool as_saved)
{
	struct kontend_stack stack =
		as_saved ? (struct kontend_stack){ .nr_kernel = wait->nr_kernel } :
			   kontend_format_stack(format, wait);
	bool blames = !as_saved && kontend_format_blames(format, wait);
	const u32 frames_offset = sizeof(struct kontend_kernel_wait_record);
	u32 blame_offset = frames_offset + kontend_stack_bytes(stack);
	u32 size = blame_offset + blames * sizeof(struct kontend_blame);
	struct kontend_wait_record *record;

	BUILD_BUG_ON(offsetof(typeof(*wait), kernel_frames) !=
		     offsetof(typeof(*wait), record) + sizeof(struct kontend_kernel_wait_record));
	record = kontend_ring_reserve(ring, size, wait->record.header.time);
	if (unlikely(!record))
		return;
	unsafe_memcpy(KONTEND_WORDS(record), KONTEND_WORDS(&wait->record),
		      frames_offset + stack.nr_kernel * sizeof(u64),
		      /* the object and the frames follow the record in both */);
	if (stack.nr_user)
		memcpy((void *)record + frames_offset + stack.nr_kernel * sizeof(u64),
		       wait->user_frames, stack.nr_user * sizeof(u64));

	if (blames)
		kontend_format_holder(&record->key, (void *)record + blame_offset, &wait->holder);
	if (!as_saved) {
		kontend_task_translate(&record->key, format->pid_ns);
		record->header.flags = kontend_format_flags(format, wait);
	}
	record->header.type = KONTEND_RECORD_WAIT;
	record->header.size = size;
	record->header.context = record->key.context;
	record->header.tid = record->key.waiter.tid;
	if (unlikely(wait->nested))
		record->nested_ns = kontend_clock_to_ns(wait->nested);
	stack.offset = frames_offset;
	record->stack = stack;
	kontend_ring_commit(ring, &record->header, size);
}

static __always_inline void kontend_count_wait(struct kontend_recorder_cpu *local,
					       const struct kontend_wait_format *format,
					       const struct kontend_wait *wait, unsigned int bucket)
{
	struct kontend_row *row = kontend_table_row(&local->table, format, wait, false);
	s64 earlier = READ_ONCE(local->table.cleared_at) - wait->start;
	u64 wait_ns = wait->record.wait_ns;

	kontend_row_add(row, wait_ns, bucket);
	row->spin_ns += wait->record.spin_ns;
	row->failed += !!wait->record.result;
	if (unlikely(earlier > 0))
		row->earlier_ns += min_t(u64, kontend_clock_to_ns(earlier), wait_ns);
	if (wait->record.header.flags & KONTEND_FLAG_SLEEP) {
		typeof(&local->sleeps[0]) sum = &local->sleeps[wait->record.key.type];

		WRITE_ONCE(sum->count, sum->count + 1);
		WRITE_ONCE(sum->wait_ns, sum->wait_ns + wait_ns);
	}
}

static __always_inline void __kontend_recorder_add_wait(const struct kontend_recorder *recorder,
							const struct kontend_wait *wait,
							unsigned int bucket)
{
	struct kontend_recorder_cpu *local = raw_cpu_ptr(recorder->cpus);

	if (wait->record.wait_ns < recorder->min_wait_ns)
		return;
	if (likely(kontend_table_exists(&local->table)))
		kontend_count_wait(local, &recorder->format, wait, bucket);
	if (local->ring.takes_waits)
		kontend_write_wait(&local->ring, &recorder->format, wait);
}

/*
 * Do as kontend_recorder_add_wait() for a spin whose prepared row is still valid, and otherwise
 * return false. A recorder's rings take a spin only if it has @commit_now.
 */
static __always_inline bool kontend_recorder_add_spin(const struct kontend_recorder *recorder,
						      const struct kontend_wait *wait,
						      unsigned int bucket, bool commit_now)
{
	struct kontend_recorder_cpu *local = raw_cpu_ptr(recorder->cpus);
	const struct kontend_wait_format *format = &recorder->format;

	if (unlikely(local->table.prepared_id != wait->id))
		return false;
	kontend_row_add(local->table.prepared, wait->record.wait_ns, bucket);
	if (!commit_now || !local->ring.takes_waits)
		return true;

	/* Inline the usual case with constants: a whole kernel stack, and no translation. */
	if (likely(wait->nr_kernel <= format->depth && !wait->nr_user &&
		   format->pid_ns == &init_pid_ns))
		__kontend_write_wait(&local->ring, format, wait, true);
	else
		kontend_write_wait(&local->ring, format, wait);
	return true;
}

#endif
