// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nothing is stopped for a scan. Each wait is copied, its lock and tasks are read by
 * means that cannot fault, and the result is kept only if the wait is still open.
 */
#include "device/waiters.h"

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "batch.h"
#include "clock.h"
#include "describe/class.h"
#include "describe/holder.h"
#include "describe/object.h"
#include "describe/sleep_place.h"
#include "describe/sleep_stack.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "device/sleeps.h"
#include "recorder/config.h"
#include "sleeper_table.h"
#include "source/sources.h"
#include "timing/pairing.h"
#include "timing/spin.h"

/* A lock's slow path is among this many of its sleeper's innermost frames. */
#define SLOW_PATH_FRAMES 6U

/* The cursor's parts, and what a position means in each. */
enum {
	PART_SLEEPING_WAITS, /* a slot */
	PART_SPINS, /* a CPU and a level */
	PART_SLEEPS, /* a slot */
	PART_SLEEPERS, /* a thread id */
	NR_PARTS,
};

struct scan {
	const struct kontend_recorder *recorder; /* whose filters apply, or NULL */
	struct kontend_wait_format format;
	bool attached;
	bool sleepers;
	struct kontend_sleep_scan *sleeps; /* NULL unless they are wanted */
	struct kontend_holder_scan *holders; /* likewise */
	struct kontend_wait wait;
	u64 unwound[KONTEND_MAX_STACK_DEPTH + 1]; /* the last tells that a stack does not fit */

	/* The record being built: kernel, application and holder's frames follow it. */
	struct kontend_waiter_record record;
	u64 frames[3 * KONTEND_MAX_STACK_DEPTH];
};

#define MAX_RECORD_BYTES (sizeof(struct scan) - offsetof(struct scan, record))
/* One position can give a sleep's records, its holder's and a sleeper's. */
#define MAX_POSITION_BYTES (KONTEND_SLEEP_SCAN_BYTES + KONTEND_HOLDER_SCAN_BYTES + MAX_RECORD_BYTES)

static bool matches_filters(const struct scan *scan, struct task_struct *task)
{
	const struct kontend_waiter_record *record = &scan->record;
	const struct kontend_recorder *recorder = scan->recorder;

	if (!recorder)
		return true;
	if (!kontend_config_has_cpu(&recorder->config, record->header.cpu))
		return false;
	/* A sleeper's lock type and time are not known here. */
	if (record->header.type == KONTEND_RECORD_SLEEPER)
		return !recorder->filter.by_task ||
		       kontend_filter_wants_task(&recorder->filter, task);
	return record->elapsed_ns >= recorder->config.min_wait_ns &&
	       kontend_filter_wants(&recorder->filter, record->key.type, task);
}

/* Save @task's stack in @frames, and return its length. If it is cut, set @flag in @header. */
static unsigned int save_sleeper(struct scan *scan, struct task_struct *task, u64 *frames,
				 struct kontend_record *header, u8 flag)
{
	unsigned int count =
		kontend_stack_save_sleeper(task, scan->unwound, ARRAY_SIZE(scan->unwound));

	if (count > KONTEND_MAX_STACK_DEPTH) {
		count = KONTEND_MAX_STACK_DEPTH;
		header->flags |= flag;
	}
	memcpy(frames, scan->unwound, count * sizeof(*frames));
	return count;
}

/* A stack was taken when the wait began only if some recorder wanted one. */
static void add_waiter_stack(struct scan *scan)
{
	struct kontend_wait *wait = &scan->wait;

	if (!wait->recorders)
		wait->record.header.flags = 0;
	if (!wait->nr_kernel && !kontend_type_spins(wait->record.key.type)) {
		wait->record.header.flags &= ~KONTEND_FLAG_KERNEL_CUT;
		wait->nr_kernel = save_sleeper(scan, wait->task, wait->kernel_frames,
					       &wait->record.header, KONTEND_FLAG_KERNEL_CUT);
		wait->nr_kernel = kontend_stack_trim(wait->kernel_frames, wait->nr_kernel);
	}
	scan->record.stack = kontend_format_stack(&scan->format, wait);
	scan->record.header.flags = kontend_format_flags(&scan->format, wait);
	kontend_copy_frames(scan->frames, wait, scan->record.stack);
}

/* Build the record of @live, if it is open and matches. @cpu is where a spin is. Needs RCU. */
static bool describe_wait(struct scan *scan, const struct kontend_wait *live, unsigned int cpu)
{
	struct kontend_waiter_record *record = &scan->record;
	struct kontend_wait *wait = &scan->wait;
	u64 id = live ? kontend_wait_snapshot(live, wait) : 0;
	struct task_struct *holder;

	if (!id || !kontend_wait_still_open(live, id) ||
	    wait->totals_index == KONTEND_TOTALS_DISCARD)
		return false;
	/* An idle task has no id to be found by; one that died in an oops left its slot behind. */
	if (!kontend_task_is_live(wait->task)) {
		if (!kontend_type_spins(wait->record.key.type))
			return false;
		wait->task = NULL;
	}

	*record = (struct kontend_waiter_record){
		.header.type = KONTEND_RECORD_WAITER,
		.header.cpu = kontend_type_spins(wait->record.key.type) ? cpu :
									  task_cpu(wait->task),
		.key = { .lock = wait->record.key.lock,
			 .type = wait->record.key.type,
			 .context = wait->record.key.context },
		.wait_id = id,
		.elapsed_ns =
			kontend_clock_to_ns(kontend_clock_sub(kontend_clock_read(), wait->start)),
	};
	if (!matches_filters(scan, wait->task))
		return false;

	kontend_waiter_describe(&record->key.waiter, wait->task);
	kontend_class_describe_remote(&record->key, wait->task);
	/* This also stores the object again. The wait's row will have the id that it began with. */
	record->object_id = kontend_object_find_remote(&record->key, wait->task);
	record->object_id = wait->object_id ?: record->object_id;
	add_waiter_stack(scan);
	holder = kontend_holder_find(&record->key, wait->task);
	if (holder && !scan->holders)
		record->holder_stack.nr_kernel =
			save_sleeper(scan, holder,
				     scan->frames + record->stack.nr_kernel + record->stack.nr_user,
				     &record->header, KONTEND_FLAG_HOLDER_CUT);
	return kontend_wait_still_open(live, id);
}

/* Returns the type of the mutex or rwsem whose slow path called the scheduler, or -1. */
static int queued_type(const u64 *frames, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < min(count, SLOW_PATH_FRAMES); i++) {
		switch (kontend_sleep_place(frames[i])) {
		case KONTEND_PLACE_MUTEX:
			return KONTEND_LOCK_MUTEX;
		case KONTEND_PLACE_RWSEM_READER:
			return KONTEND_LOCK_RWSEM_READ;
		case KONTEND_PLACE_RWSEM_WRITER:
			return KONTEND_LOCK_RWSEM_WRITE;
		default:
			break;
		}
	}
	return -1;
}

/* Give a sleeper's record the lock that @task has queued for unseen, and its holder. Needs RCU. */
static void add_queued_lock(struct scan *scan, struct task_struct *task, unsigned long switches)
{
	struct kontend_waiter_record *record = &scan->record;
	int type = queued_type(scan->frames, record->stack.nr_kernel);
	struct kontend_key key = { .type = type, .waiter = record->key.waiter };
	u64 object_id, *holder_frames = scan->frames + record->stack.nr_kernel;
	struct task_struct *holder;
	unsigned int count;

	key.lock = type < 0 ? 0 : kontend_sleep_stack_lock(task, type);
	if (!key.lock)
		return;
	kontend_class_describe_remote(&key, task);
	object_id = kontend_object_find_remote(&key, task);
	holder = kontend_holder_find_untimed(&key, scan->attached);
	/* Check only after the lock was read, as a seqcount's reader does. */
	smp_rmb();
	if (task_is_running(task) || kontend_task_switches(task) != switches)
		return;
	record->key = key;
	record->object_id = object_id;
	record->elapsed_ns = U64_MAX;
	if (!holder)
		return;

	count = save_sleeper(scan, holder, holder_frames, &record->header, KONTEND_FLAG_HOLDER_CUT);
	record->holder_stack.nr_kernel = scan->holders ? 0 : count;
	/* The holder's own wait may have no slot either. */
	if (key.holder_state == KONTEND_HOLDER_ASLEEP && queued_type(holder_frames, count) >= 0)
		record->key.holder_state = KONTEND_HOLDER_LOCK_WAIT;
}

/* The caller holds rcu_read_lock(). */
static bool describe_sleeper(struct scan *scan, struct task_struct *task)
{
	struct kontend_waiter_record *record = &scan->record;
	unsigned long switches;

	if (!task || task_is_running(task) || (scan->attached && kontend_sleepers_find(task)))
		return false;
	*record = (struct kontend_waiter_record){
		.header.type = KONTEND_RECORD_SLEEPER,
		.header.cpu = task_cpu(task),
	};
	if (!matches_filters(scan, task))
		return false;
	kontend_task_describe(&record->key.waiter, task);
	switches = kontend_task_switches(task);
	record->stack.nr_kernel =
		save_sleeper(scan, task, scan->frames, &record->header, KONTEND_FLAG_KERNEL_CUT);
	add_queued_lock(scan, task, switches);
	return record->stack.nr_kernel;
}

/* The caller holds rcu_read_lock(). */
static void finish_record(struct scan *scan)
{
	struct kontend_waiter_record *record = &scan->record;

	record->throttled_by = kontend_holder_throttled_by(&record->key);
	kontend_task_translate(&record->key, scan->format.pid_ns);
	record->stack.offset = sizeof(*record);
	record->holder_stack.offset = sizeof(*record) + kontend_stack_bytes(record->stack);
	record->header.size =
		record->holder_stack.offset + kontend_stack_bytes(record->holder_stack);
	record->header.tid = record->key.waiter.tid;
	record->header.time = ktime_get_ns();
}

/* @holder is the id that the record's holder had before finish_record(). */
static int append_record(struct scan *scan, struct kontend_batch *batch, u32 holder)
{
	int err = 0;

	if (scan->holders)
		err = kontend_holder_scan_add(scan->holders, holder, &scan->record, batch);
	if (err)
		return err;
	return kontend_batch_append(batch, (void *)scan + offsetof(struct scan, record),
				    scan->record.header.size);
}

static int add_wait(struct scan *scan, struct kontend_batch *batch, const struct kontend_wait *live,
		    unsigned int cpu)
{
	u32 holder;
	bool found;

	rcu_read_lock();
	found = describe_wait(scan, live, cpu);
	holder = scan->record.key.holder.tid;
	if (found)
		finish_record(scan);
	rcu_read_unlock();
	return found ? append_record(scan, batch, holder) : 0;
}

static int add_sleeper(struct scan *scan, struct kontend_batch *batch, struct task_struct *task)
{
	int done = scan->sleeps ? kontend_sleep_scan_add(scan->sleeps, task, batch) : 0;
	u32 holder;
	bool found;

	if (done)
		return min(done, 0);
	rcu_read_lock();
	found = pid_alive(task) && describe_sleeper(scan, task);
	holder = scan->record.key.holder.tid;
	if (found)
		finish_record(scan);
	rcu_read_unlock();
	return found ? append_record(scan, batch, holder) : 0;
}

/* Add the first thread whose id is at least *@tid, and set that to its id. */
static int add_next_sleeper(struct scan *scan, struct kontend_batch *batch, u32 *tid)
{
	struct task_struct *task;
	struct pid *pid;
	int err;

	rcu_read_lock();
	pid = find_ge_pid(*tid, &init_pid_ns);
	if (pid)
		*tid = pid_nr(pid);
	task = get_pid_task(pid, PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return pid ? 0 : -ENOENT;
	err = add_sleeper(scan, batch, task);
	put_task_struct(task);
	return err;
}

static int add_sleep(struct scan *scan, struct kontend_batch *batch,
		     const struct kontend_wait *live)
{
	struct task_struct *task = live && READ_ONCE(live->open_id) ? READ_ONCE(live->task) : NULL;
	int err;

	rcu_read_lock();
	task = kontend_task_is_live(task) ? get_task_struct(task) : NULL;
	rcu_read_unlock();
	if (!task)
		return 0;
	err = kontend_sleep_scan_add(scan->sleeps, task, batch);
	put_task_struct(task);
	return min(err, 0);
}

/* Move *@slot to the next one in use. Returns false if there is none. */
static bool find_slot(const struct scan *scan, u32 *slot)
{
	if (!scan->attached)
		return false;
	*slot = kontend_sleepers_next_used(*slot);
	return *slot < kontend_sleepers_capacity();
}

/* Add what is at *@position, or at the next one in use. Returns -ENOENT past the end of @part. */
static int add_position(struct scan *scan, struct kontend_batch *batch, u32 part, u32 *position)
{
	unsigned int cpu = *position / KONTEND_MAX_SPINS;

	switch (part) {
	case PART_SLEEPING_WAITS:
		if (!find_slot(scan, position))
			return -ENOENT;
		return add_wait(scan, batch, kontend_sleepers_at(*position), 0);
	case PART_SPINS:
		if (!scan->attached || cpu >= nr_cpu_ids)
			return -ENOENT;
		if (!cpu_possible(cpu))
			return 0;
		return add_wait(scan, batch, kontend_spin_at(cpu, *position % KONTEND_MAX_SPINS),
				cpu);
	case PART_SLEEPS:
		/* The list of all threads has these too. */
		if (!scan->sleeps || scan->sleepers || !find_slot(scan, position))
			return -ENOENT;
		return add_sleep(scan, batch, kontend_sleepers_sleep_at(*position));
	default:
		if (!scan->sleepers || *position >= PID_MAX_LIMIT)
			return -ENOENT;
		return add_next_sleeper(scan, batch, position);
	}
}

static int fill_batch(struct scan *scan, struct kontend_batch *batch)
{
	u32 part = kontend_batch_part(batch), position = kontend_batch_position(batch);
	int err;

	while (part < NR_PARTS) {
		if (!kontend_batch_has_room(batch, MAX_POSITION_BYTES) ||
		    (scan->sleeps && kontend_sleep_scan_needs_rules(scan->sleeps)) ||
		    fatal_signal_pending(current)) {
			kontend_batch_resume_at(batch, part, position);
			return 0;
		}

		err = add_position(scan, batch, part, &position);
		if (err && err != -ENOENT)
			return err;
		part += !!err;
		position = err ? 0 : position + 1;
		cond_resched();
	}
	batch->cursor = 0;
	return 0;
}

int kontend_waiters_read(struct kontend_read_waiters *request,
			 const struct kontend_recorder *recorder, struct pid_namespace *reader_ns)
{
	struct scan *scan;
	int err;

	if (request->flags &
	    ~(KONTEND_WAITERS_SLEEPERS | KONTEND_WAITERS_SLEEPS | KONTEND_WAITERS_HOLDERS))
		return -EINVAL;
	err = kontend_batch_start(&request->batch);
	if (err)
		return err;
	scan = kzalloc(sizeof(*scan), GFP_KERNEL);
	if (!scan)
		return -ENOMEM;

	scan->recorder = recorder;
	scan->format.depth = recorder ? recorder->config.stack_depth : KONTEND_MAX_STACK_DEPTH;
	scan->format.user_depth = recorder ? recorder->config.user_stack_depth : 0;
	scan->format.pid_ns = reader_ns;
	scan->sleepers = request->flags & KONTEND_WAITERS_SLEEPERS;
	scan->attached = kontend_sources_hold();
	if (request->flags & KONTEND_WAITERS_HOLDERS) {
		scan->holders = kontend_holder_scan_create(reader_ns);
		err = scan->holders ? 0 : -ENOMEM;
	}
	if (!err && (request->flags & KONTEND_WAITERS_SLEEPS)) {
		scan->sleeps = kontend_sleep_scan_create(recorder, &scan->format, scan->holders,
							 scan->attached);
		err = scan->sleeps ? 0 : -ENOMEM;
	}
	if (!err)
		err = fill_batch(scan, &request->batch);
	kvfree(scan->sleeps);
	kvfree(scan->holders);
	if (scan->attached)
		kontend_sources_release();
	kfree(scan);
	return err;
}
