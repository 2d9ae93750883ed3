// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread is described from outside, as the hook would have described it, so a wait is found
 * whether or not it is being timed. The result is kept only if the thread did not run meanwhile.
 */
#include "device/sleeps.h"

#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "batch.h"
#include "clock.h"
#include "describe/holder.h"
#include "describe/object.h"
#include "describe/sleep_call.h"
#include "describe/sleep_kernel.h"
#include "describe/sleep_stack.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "recorder/config.h"
#include "sleeper_table.h"
#include "timing/pairing.h"
#include "timing/sleep.h"

/* The ids of a scan's samples and untimed waits differ from all others by this bit. */
#define SCAN_ID BIT_ULL(63)

struct kontend_sleep_scan {
	const struct kontend_recorder *recorder; /* whose filters apply, or NULL */
	struct kontend_wait_format format;
	struct kontend_holder_scan *holders; /* NULL unless they are wanted */
	u32 types;
	bool has_sample; /* the batch has one */

	struct kontend_sleep sleep;
	struct kontend_user_memory memory;
	struct pt_regs regs;
	struct kontend_wait wait;
	struct kontend_wait timed; /* a copy of the thread's slot */
	struct kontend_stack_sample sample;

	struct kontend_waiter_record record;
	u64 frames[3 * KONTEND_MAX_STACK_DEPTH];
};

static atomic64_t last_sample_id;

/* The caller frees it with kvfree(). */
struct kontend_sleep_scan *kontend_sleep_scan_create(const struct kontend_recorder *recorder,
						     const struct kontend_wait_format *format,
						     struct kontend_holder_scan *holders,
						     bool has_table)
{
	struct kontend_sleep_scan *scan = kvzalloc(sizeof(*scan), GFP_KERNEL);

	if (!scan)
		return NULL;
	scan->recorder = recorder;
	scan->format = *format;
	scan->holders = holders;
	scan->format.app_depth = recorder ? recorder->format.app_depth : KONTEND_MAX_STACK_DEPTH;
	scan->types = !recorder		? KONTEND_DEFAULT_TYPES :
		      recorder->samples ? recorder->filter.type_mask :
					  0;
	scan->sleep.memory = &scan->memory;
	scan->sleep.has_table = has_table;
	scan->sleep.wants_idle = scan->types & BIT(KONTEND_LOCK_SLEEP);
	scan->format.keeps_idle = scan->sleep.wants_idle;
	scan->sleep.depth = scan->format.app_depth;
	return scan;
}

/* Once the reader has taught the rules of one sample, threads like that one need none. */
bool kontend_sleep_scan_needs_rules(const struct kontend_sleep_scan *scan)
{
	return scan->has_sample;
}

static bool wants_task(const struct kontend_sleep_scan *scan, struct task_struct *task)
{
	const struct kontend_recorder *recorder = scan->recorder;
	bool wanted;

	if (!recorder)
		return true;
	rcu_read_lock();
	wanted = scan->types && kontend_config_has_cpu(&recorder->config, task_cpu(task)) &&
		 (!recorder->filter.by_task || kontend_filter_wants_task(&recorder->filter, task));
	rcu_read_unlock();
	return wanted;
}

/* Copy @task's slot, if it holds an open wait. */
static bool copy_timed(struct kontend_sleep_scan *scan, const struct task_struct *task)
{
	const struct kontend_wait *live =
		scan->sleep.has_table ? kontend_sleepers_find_sleep(task) : NULL;
	u64 id = live ? kontend_wait_snapshot(live, &scan->timed) : 0;

	/* The slot may have gone to another task, or to a traced wait of this one. */
	return id && kontend_wait_still_open(live, id) && scan->timed.task == task &&
	       scan->timed.totals_index == KONTEND_TOTALS_DISCARD &&
	       !kontend_sleep_is_over(&scan->timed);
}

static void begin_sleep(struct kontend_sleep_scan *scan, struct task_struct *task)
{
	struct kontend_sleep *sleep = &scan->sleep;

	kontend_sleep_reset(sleep);
	sleep->task = task;
	sleep->regs = NULL;
	if (kontend_task_is_application(task) && kontend_peek(scan->regs, task_pt_regs(task)))
		sleep->regs = &scan->regs;
	sleep->stack = kontend_sleep_stack_range(task, &sleep->stack_end);
	scan->wait.nr_kernel = 0;
}

/* Give the wait @task's kernel frames, from the caller of schedule() on. */
static void save_kernel_frames(struct kontend_sleep_scan *scan, struct task_struct *task)
{
	struct kontend_wait *wait = &scan->wait;
	unsigned int count, from = 0;

	rcu_read_lock();
	count = kontend_stack_save_sleeper(task, scan->frames, KONTEND_MAX_STACK_DEPTH);
	rcu_read_unlock();
	while (from < count && kontend_sleep_place(scan->frames[from]) == KONTEND_PLACE_SCHEDULER)
		from++;
	wait->nr_kernel = count - from;
	memcpy(wait->kernel_frames, scan->frames + from, wait->nr_kernel * sizeof(u64));
}

static void find_kernel_lock(struct kontend_sleep_scan *scan)
{
	struct kontend_wait *wait = &scan->wait;

	save_kernel_frames(scan, scan->sleep.task);
	if (kontend_sleep_kernel_describe(
		    &scan->sleep, wait->nr_kernel ? kontend_sleep_place(wait->kernel_frames[0]) :
						    KONTEND_PLACE_OTHER))
		kontend_sleep_kernel_outer(&scan->sleep, wait->kernel_frames,
					   min_t(unsigned int, wait->nr_kernel,
						 KONTEND_OUTER_FRAMES));
}

/* Returns the id of the sample that it took, or 0. */
static u64 find_application_lock(struct kontend_sleep_scan *scan, enum kontend_call_kind kind)
{
	struct kontend_sleep *sleep = &scan->sleep;
	u64 id = 0;

	kontend_user_memory_open(&scan->memory, sleep->task);
	kontend_sleep_call_read(sleep, kind);
	kontend_app_stack_walk(sleep, scan->memory.mm);
	if (sleep->end == KONTEND_WALK_NO_RULE && (scan->types & KONTEND_APPLICATION_TYPES)) {
		id = SCAN_ID | atomic64_inc_return(&last_sample_id);
		kontend_app_stack_sample(sleep, id, &scan->sample);
	}
	kontend_sleep_call_describe(sleep);
	kontend_user_memory_close(&scan->memory);
	return id;
}

static bool is_asleep(const struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	return (state & TASK_NORMAL) && !(state & TASK_NOLOAD) && !READ_ONCE(task->on_cpu);
}

/* Describe @task in the scan's wait. Returns false unless it slept throughout. */
static bool describe(struct kontend_sleep_scan *scan, struct task_struct *task,
		     enum kontend_call_kind *kind)
{
	unsigned long switches = kontend_task_switches(task);
	struct kontend_sleep *sleep = &scan->sleep;
	u64 sample_id = 0;

	/* The count is read before all else, and again after it, as a seqcount is. */
	smp_rmb();
	if (!is_asleep(task) || (sleep->has_table && kontend_sleepers_find(task)))
		return false;
	begin_sleep(scan, task);
	if (!(READ_ONCE(task->__state) & TASK_INTERRUPTIBLE))
		find_kernel_lock(scan);
	else if (sleep->regs)
		*kind = kontend_call_kind(task, sleep->regs);

	if (sleep->key.type == KONTEND_LOCK_SLEEP) {
		sleep->key = (struct kontend_key){ .type = KONTEND_LOCK_SLEEP };
		if (sleep->regs && (*kind != KONTEND_CALL_OTHER || sleep->wants_idle))
			sample_id = find_application_lock(scan, *kind);
	}
	if (sleep->key.type == KONTEND_LOCK_SLEEP && sleep->wants_idle && !scan->wait.nr_kernel)
		save_kernel_frames(scan, task);
	scan->wait.record.key = sleep->key;
	scan->wait.object_id = kontend_object_of_sleep(sleep);
	kontend_app_stack_give(sleep, sample_id, &scan->wait);
	scan->wait.record.header.flags |= KONTEND_FLAG_SLEEP;

	/* See above. */
	smp_rmb();
	return !READ_ONCE(task->on_cpu) && kontend_task_switches(task) == switches;
}

/* The holder is where it is now, which a wait's slot does not tell. */
static void add_holder_stack(struct kontend_sleep_scan *scan)
{
	struct kontend_waiter_record *record = &scan->record;
	u64 *frames = scan->frames + record->stack.nr_kernel + record->stack.nr_user;
	struct task_struct *holder;

	if (!record->key.holder.tid || record->key.holder_state == KONTEND_HOLDER_PROCESS)
		return;
	holder = pid_task(find_pid_ns(record->key.holder.tid, &init_pid_ns), PIDTYPE_PID);
	if (holder)
		record->holder_stack.nr_kernel =
			kontend_stack_save_sleeper(holder, frames, KONTEND_MAX_STACK_DEPTH);
	if (record->holder_stack.nr_kernel == KONTEND_MAX_STACK_DEPTH)
		record->header.flags |= KONTEND_FLAG_HOLDER_CUT;
}

static void build_record(struct kontend_sleep_scan *scan, struct task_struct *task,
			 const struct kontend_wait *wait, bool is_timed)
{
	struct kontend_waiter_record *record = &scan->record;

	*record = (struct kontend_waiter_record){
		.header.type = KONTEND_RECORD_WAITER,
		.header.flags = kontend_format_flags(&scan->format, wait),
		.header.cpu = task_cpu(task),
		.header.time = ktime_get_ns(),
		.key = wait->record.key,
		.object_id = wait->object_id,
		.stack = kontend_format_stack(&scan->format, wait),
	};
	if (is_timed) {
		record->wait_id = scan->timed.id;
		record->elapsed_ns = kontend_clock_to_ns(
			kontend_clock_sub(kontend_clock_read(), scan->timed.start));
	} else {
		record->header.flags |= KONTEND_FLAG_UNTIMED;
		record->wait_id = SCAN_ID | (u64)task->pid << 32 | (u32)kontend_task_switches(task);
		record->elapsed_ns = kontend_sleeps_age_ns(task);
	}
	kontend_copy_frames(scan->frames, wait, record->stack);

	rcu_read_lock();
	kontend_waiter_describe(&record->key.waiter, pid_alive(task) ? task : NULL);
	if (!scan->holders)
		add_holder_stack(scan);
	record->throttled_by = kontend_holder_throttled_by(&record->key);
	kontend_task_translate(&record->key, scan->format.pid_ns);
	rcu_read_unlock();
	record->header.tid = record->key.waiter.tid;
	record->stack.offset = sizeof(*record);
	record->holder_stack.offset = sizeof(*record) + kontend_stack_bytes(record->stack);
	record->header.size =
		record->holder_stack.offset + kontend_stack_bytes(record->holder_stack);
}

/* A timed wait keeps what was found at its start, but for its holder. */
static const struct kontend_wait *choose(struct kontend_sleep_scan *scan, bool is_described,
					 bool is_timed)
{
	const struct kontend_key *fresh = &scan->wait.record.key;
	struct kontend_key *key = &scan->timed.record.key;
	bool is_same = is_described && fresh->type == key->type;

	if (!is_timed)
		return is_described ? &scan->wait : NULL;
	/* The reader may lack the sample that it began with. */
	if ((scan->timed.record.header.flags & KONTEND_FLAG_SAMPLED) && is_described &&
	    scan->sleep.layout)
		return &scan->wait;
	key->holder = is_same ? fresh->holder : (struct kontend_task){};
	key->holder_state = is_same ? fresh->holder_state : KONTEND_HOLDER_UNKNOWN;
	return &scan->timed;
}

static int add_sample(struct kontend_sleep_scan *scan, struct kontend_batch *batch)
{
	struct kontend_stack_sample_record *record = &scan->sample.record;

	scan->has_sample = true;
	record->header.cpu = scan->record.header.cpu;
	record->header.time = scan->record.header.time;
	kontend_stack_sample_translate(record, scan->format.pid_ns);
	return kontend_batch_append(batch, &scan->sample, record->header.size);
}

/*
 * Add @task's wait to @batch, which has room, if it has one that is wanted. Returns a negative
 * errno, 0 if the task may be in a traced lock's code, and else 1.
 */
int kontend_sleep_scan_add(struct kontend_sleep_scan *scan, struct task_struct *task,
			   struct kontend_batch *batch)
{
	enum kontend_call_kind kind = KONTEND_CALL_OTHER;
	const struct kontend_wait *wait;
	bool is_timed, is_described, is_sampled;
	int err = 0;

	if (!wants_task(scan, task))
		return 0;
	is_timed = copy_timed(scan, task);
	is_described = describe(scan, task, &kind);
	/* It may have fallen asleep between the two. */
	if (is_described && !is_timed)
		is_timed = copy_timed(scan, task);
	wait = choose(scan, is_described, is_timed);
	if (!wait)
		return 0;

	is_sampled = wait->record.header.flags & KONTEND_FLAG_SAMPLED;
	/* Its sample may yet give it a type that is wanted, unless its system call rules that out. */
	if ((is_sampled && kind != KONTEND_CALL_OTHER) ||
	    (scan->types & BIT(wait->record.key.type))) {
		build_record(scan, task, wait, is_timed);
		/* The thread may have woken and exited since, and then its record names nobody. */
		if (!pid_alive(task))
			return 1;
		if (scan->recorder && scan->record.elapsed_ns < scan->recorder->min_wait_ns)
			return 1;
		if (is_sampled && wait == &scan->wait)
			err = add_sample(scan, batch);
		if (!err && scan->holders)
			err = kontend_holder_scan_add(scan->holders, wait->record.key.holder.tid,
						      &scan->record, batch);
		if (!err)
			err = kontend_batch_append(batch,
						   (void *)scan + offsetof(typeof(*scan), record),
						   scan->record.header.size);
	}
	return err ?: kind != KONTEND_CALL_OTHER || wait->record.key.type != KONTEND_LOCK_SLEEP;
}
