// SPDX-License-Identifier: GPL-2.0-only
/* A holder that is off its CPU is read from outside. One that runs is interrupted, and reads itself. */
#include "device/holders.h"

#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>

#include "batch.h"
#include "describe/stack.h"
#include "describe/task.h"
#include "device/visit.h"
#include "recorder/stack_samples.h"
#include "recorder/wait_format.h"

/* The ids of these samples differ from all others by these bits. */
#define SAMPLE_ID (BIT_ULL(63) | BIT_ULL(62))
/* No CPU is interrupted for a younger wait, whose holder is about to let go. */
#define MIN_VISIT_NS NSEC_PER_MSEC
/* A holder may get or lose its CPU while it is looked at. */
#define MAX_TRIES 3
#define KNOWN_HOLDERS 16

struct known_holder {
	u32 tid;
	struct kontend_holder_stack_record record;
	u64 frames[2 * KONTEND_MAX_STACK_DEPTH];
};

struct kontend_holder_scan {
	struct pid_namespace *reader_ns;
	struct kontend_sleep application;
	struct kontend_user_memory memory;
	struct kontend_walk_cache walk_cache;
	struct pt_regs regs;
	struct kontend_wait wait; /* for its frames and flags */
	struct kontend_stack_sample sample;
	bool was_running;
	struct known_holder known[KNOWN_HOLDERS]; /* so that one look serves all their waiters */
};

/* The caller frees it with kvfree(). */
struct kontend_holder_scan *kontend_holder_scan_create(struct pid_namespace *reader_ns)
{
	struct kontend_holder_scan *scan = kvzalloc(sizeof(*scan), GFP_KERNEL);

	if (!scan)
		return NULL;
	scan->reader_ns = reader_ns;
	scan->application.regs = &scan->regs;
	scan->application.frames = scan->application.walked;
	scan->application.depth = KONTEND_MAX_STACK_DEPTH;
	scan->application.wants_idle = true;
	scan->application.is_holder = true;
	return scan;
}

static bool copy_regs(struct kontend_holder_scan *scan, struct task_struct *task)
{
	return kontend_task_is_application(task) && kontend_peek(scan->regs, task_pt_regs(task)) &&
	       user_mode(&scan->regs);
}

static void save_application(struct kontend_holder_scan *scan, const struct mm_struct *mm)
{
	struct kontend_sleep *application = &scan->application;
	static atomic64_t last_sample_id;
	u64 id = 0;

	kontend_app_stack_walk(application, mm);
	if (application->end == KONTEND_WALK_NO_RULE) {
		id = SAMPLE_ID | atomic64_inc_return(&last_sample_id);
		kontend_app_stack_sample(application, id, &scan->sample);
	}
	kontend_app_stack_give(application, id, &scan->wait);
}

/* This runs in an interrupt. */
static void save_own(void *data)
{
	struct kontend_holder_scan *scan = data;

	scan->was_running = scan->application.task == current;
	if (!scan->was_running)
		return;
#ifdef CONFIG_STACKTRACE
	scan->wait.nr_kernel = stack_trace_save((unsigned long *)scan->wait.kernel_frames,
						KONTEND_MAX_STACK_DEPTH, 0);
#endif
	scan->application.memory = NULL;
	scan->application.cache = &scan->walk_cache;
	pagefault_disable();
	if (copy_regs(scan, current))
		save_application(scan, current->mm);
	pagefault_enable();
}

/* Returns false if @task ran meanwhile. */
static bool save_other(struct kontend_holder_scan *scan, struct task_struct *task)
{
	unsigned long switches = kontend_task_switches(task);

	/* The count is read before all else, and again after it, as a seqcount is. */
	smp_rmb();
	rcu_read_lock();
	scan->wait.nr_kernel =
		kontend_stack_save_sleeper(task, scan->wait.kernel_frames, KONTEND_MAX_STACK_DEPTH);
	rcu_read_unlock();
	scan->application.memory = &scan->memory;
	scan->application.cache = NULL;
	if (copy_regs(scan, task)) {
		kontend_user_memory_open(&scan->memory, task);
		save_application(scan, scan->memory.mm);
		kontend_user_memory_close(&scan->memory);
	}
	/* See above. */
	smp_rmb();
	return !READ_ONCE(task->on_cpu) && kontend_task_switches(task) == switches;
}

static void forget_frames(struct kontend_holder_scan *scan)
{
	kontend_sleep_reset(&scan->application);
	scan->wait.record.header.flags = 0;
	scan->wait.nr_kernel = 0;
	scan->wait.nr_user = 0;
}

/* Give the scan's wait the frames of @task, or none. */
static void save_frames(struct kontend_holder_scan *scan, struct task_struct *task, bool may_visit)
{
	unsigned int tries;

	scan->application.task = task;
	for (tries = 0; tries < MAX_TRIES; tries++) {
		if (!READ_ONCE(task->on_cpu)) {
			if (save_other(scan, task))
				return;
			forget_frames(scan);
		} else if (!may_visit || !kontend_visit(task_cpu(task), save_own, scan) ||
			   scan->was_running) {
			return;
		}
	}
}

static void look_at(struct kontend_holder_scan *scan, struct known_holder *holder,
		    const struct kontend_waiter_record *waiter)
{
	const struct kontend_wait *wait = &scan->wait;
	struct kontend_stack stack = { .offset = sizeof(holder->record) };
	struct task_struct *task;

	rcu_read_lock();
	task = get_pid_task(find_pid_ns(holder->tid, &init_pid_ns), PIDTYPE_PID);
	rcu_read_unlock();
	forget_frames(scan);
	/* Nothing tells which of several threads holds their process's lock. */
	if (task && task != current &&
	    (waiter->key.holder_state != KONTEND_HOLDER_PROCESS || get_nr_threads(task) == 1))
		save_frames(scan, task, waiter->elapsed_ns >= MIN_VISIT_NS);
	if (task)
		put_task_struct(task);

	stack.nr_kernel = wait->nr_kernel;
	stack.nr_user = wait->nr_user;
	holder->record = (struct kontend_holder_stack_record){
		.header.type = KONTEND_RECORD_HOLDER_STACK,
		.header.size = sizeof(holder->record) + kontend_stack_bytes(stack),
		.header.flags = wait->record.header.flags,
		.header.time = ktime_get_ns(),
		.layout = scan->application.layout,
		.stack = stack,
		.flags = KONTEND_HOLDER_STACK_NOW,
	};
	if (stack.nr_kernel == KONTEND_MAX_STACK_DEPTH)
		holder->record.header.flags |= KONTEND_FLAG_KERNEL_CUT;
	kontend_copy_frames(holder->frames, wait, stack);
	/* An older wait may yet be worth an interrupt. */
	if (!kontend_stack_bytes(stack) && waiter->elapsed_ns < MIN_VISIT_NS)
		holder->tid = 0;
}

/*
 * Add the stack of @waiter's holder to @batch, which has room, if it can be had. @tid is the
 * holder's id in the initial namespace, or 0.
 */
int kontend_holder_scan_add(struct kontend_holder_scan *scan, u32 tid,
			    const struct kontend_waiter_record *waiter, struct kontend_batch *batch)
{
	struct known_holder *holder = &scan->known[tid % KNOWN_HOLDERS];
	int err = 0;

	if (!tid)
		return 0;
	if (holder->tid != tid ||
	    waiter->header.time - holder->record.header.time > waiter->elapsed_ns) {
		holder->tid = tid;
		look_at(scan, holder, waiter);
		if (holder->record.header.flags & KONTEND_FLAG_SAMPLED) {
			scan->sample.record.header.time = holder->record.header.time;
			kontend_stack_sample_translate(&scan->sample.record, scan->reader_ns);
			err = kontend_batch_append(batch, &scan->sample,
						   scan->sample.record.header.size);
		}
	}
	if (err || !kontend_stack_bytes(holder->record.stack))
		return err;
	return kontend_batch_append(batch, (void *)holder + offsetof(struct known_holder, record),
				    holder->record.header.size);
}
