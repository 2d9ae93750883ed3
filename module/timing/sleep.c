// SPDX-License-Identifier: GPL-2.0-only
/*
 * A task's sleep is written by that task, by an interrupt on top of it, or by the CPU that is
 * about to run it. The scheduler orders these.
 */
#include "timing/sleep.h"

#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "describe/app_stack.h"
#include "describe/grace_period.h"
#include "describe/object.h"
#include "describe/sleep_call.h"
#include "describe/sleep_kernel.h"
#include "describe/sleep_stack.h"
#include "describe/stack.h"
#include "guard.h"
#include "sleeper_table.h"
#include "timing/pairing.h"

/* A runtime's lock may be polled with a timeout. Its wait goes on if it sleeps again this soon. */
#define MAX_PAUSE_NS NSEC_PER_MSEC
/* A percpu-rwsem's writer that wakes to readers nearly always sleeps again, however slow it is. */
#define MAX_WRITER_PAUSE_NS (10 * NSEC_PER_MSEC)

enum {
	PREPARED, /* described; schedule() may yet return without a switch */
	ASLEEP, /* off its CPU */
	PAUSED, /* back on a CPU after a timeout, and not counted yet */
};

struct scratch {
	struct kontend_sleep sleep;
	struct kontend_origin origin;
	struct kontend_wait wait;
};

static struct scratch __percpu *scratches __read_mostly;
static struct kontend_walk_cache __percpu *walk_caches;
DEFINE_PER_CPU(bool, kontend_current_sleeps);
/* Is this CPU's task in a paused sleep? */
static DEFINE_PER_CPU(bool, has_paused);
/* Sleeps on no lock may have half of the sleeper table. */
static atomic_t nr_idle;
static u64 began_clock;

static bool is_idle(const struct kontend_wait *wait)
{
	return wait->record.key.type == KONTEND_LOCK_SLEEP;
}

/* Count @wait if it ever slept, and free its slot. Runs inside the guard. */
static void finish(struct kontend_wait *wait, u64 now)
{
	struct kontend_wait_record *record = &wait->record;

	if (wait->claim.joined)
		kontend_wait_blame(wait, now);
	if (wait->open_id) {
		WRITE_ONCE(wait->open_id, 0);
		/* A ring's events must be in order, so the time since it woke counts as nested. */
		record->header.time = now;
		wait->nested = kontend_clock_sub(now, wait->woken);
		record->wait_ns = kontend_clock_to_ns(kontend_clock_sub(wait->woken, wait->start));
		record->spin_ns = 0;
		kontend_dispatch_end(wait, kontend_bucket(record->wait_ns), false, true);
	}
	if (is_idle(wait))
		atomic_dec(&nr_idle);
	kontend_sleepers_pop(wait);
}

static bool pause_is_over(const struct kontend_wait *wait, u64 now)
{
	bool is_writer = wait->record.key.type == KONTEND_LOCK_PERCPU_RWSEM_WRITE;

	return kontend_clock_to_ns(kontend_clock_sub(now, wait->woken)) >
	       (is_writer ? MAX_WRITER_PAUSE_NS : MAX_PAUSE_NS);
}

static bool goes_on(const struct kontend_wait *wait, const struct kontend_sleep *sleep)
{
	if (wait->record.key.type == KONTEND_LOCK_PERCPU_RWSEM_WRITE)
		return wait->open_id && sleep->key.type == KONTEND_LOCK_PERCPU_RWSEM_WRITE &&
		       wait->record.key.lock == sleep->key.lock &&
		       !pause_is_over(wait, kontend_clock_read());
	return wait->open_id && wait->record.key.type == sleep->key.type &&
	       wait->nr_user == sleep->nr_frames &&
	       !memcmp(wait->user_frames, sleep->frames, sleep->nr_frames * sizeof(u64)) &&
	       !pause_is_over(wait, kontend_clock_read());
}

static void set_search_range(struct kontend_sleep *sleep, const struct kontend_origin *origin)
{
	const unsigned long *top = task_stack_page(current) + THREAD_SIZE;

	sleep->stack = (const unsigned long *)(origin->sp ?: current_stack_pointer);
	sleep->stack_end = min(top, sleep->stack + KONTEND_SEARCH_WORDS +
					    (origin->sp ? 0 : KONTEND_INNER_WORDS));
}

static noinline void find_kernel_lock(struct scratch *scratch, const struct kontend_origin *origin)
{
	kontend_grace_period_note(&scratch->wait, origin);
	set_search_range(&scratch->sleep, origin);
	if (!kontend_sleep_kernel_describe(&scratch->sleep, kontend_sleep_place(origin->ip)))
		return;
	kontend_stack_save(&scratch->wait, origin, KONTEND_OUTER_FRAMES);
	kontend_sleep_kernel_outer(&scratch->sleep, scratch->wait.kernel_frames,
				   scratch->wait.nr_kernel);
}

/* Find the type of the current task's sleep, and its application frames if they are needed. */
static __always_inline void classify(struct scratch *scratch, const struct kontend_origin *origin,
				     enum kontend_call_kind kind, bool wants_idle)
{
	struct kontend_sleep *sleep = &scratch->sleep;

	kontend_sleep_reset(sleep);
	sleep->task = current;
	sleep->regs = kontend_task_is_application(current) ? task_pt_regs(current) : NULL;
	if (!(READ_ONCE(current->__state) & TASK_INTERRUPTIBLE)) {
		find_kernel_lock(scratch, origin);
		if (sleep->key.type != KONTEND_LOCK_SLEEP)
			return;
	} else if (sleep->regs) {
		kontend_sleep_call_read(sleep, kind);
	}

	if (!sleep->regs ||
	    (!sleep->call.by_marks && sleep->key.type == KONTEND_LOCK_SLEEP && !wants_idle))
		return;
	sleep->wants_idle = wants_idle;
	sleep->depth = READ_ONCE(kontend_needs.app_depth);
	kontend_app_stack_walk(sleep, current->mm);
}

static struct kontend_wait *claim_slot(unsigned int type)
{
	struct kontend_wait *wait = NULL;
	bool idle = type == KONTEND_LOCK_SLEEP;

	if (!idle || atomic_inc_return(&nr_idle) <= kontend_sleepers_capacity() / 2)
		wait = kontend_sleepers_push(current, KONTEND_SLEEP_OWNER, NULL);
	if (!wait && idle)
		atomic_dec(&nr_idle);
	return wait;
}

/*
 * Give the current task a slot for @sleep, if any of @recorders wants it or may yet. Blame needs
 * every wait for a lock: its waker may have kept others waiting, and so may this task.
 */
static noinline void describe(struct kontend_sleep *sleep, const struct kontend_origin *origin,
			      unsigned long recorders)
{
	unsigned long takers = 0, wanting = recorders & kontend_dispatch_recorders(sleep->key.type);
	bool is_kernels = kontend_type_in(sleep->key.type, KONTEND_KERNEL_TYPES);
	u64 id = kontend_wait_new_id();
	struct kontend_wait *wait;
	bool blames;

	if (sleep->end == KONTEND_WALK_NO_RULE)
		takers = kontend_dispatch_sample(sleep, id, recorders);
	blames = (takers || sleep->key.type != KONTEND_LOCK_SLEEP) && kontend_dispatch_blamers();
	if (!wanting && !takers && !blames)
		return;
	wait = claim_slot(sleep->key.type);
	if (unlikely(!wait)) {
		if (wanting || takers)
			kontend_miss();
		return;
	}

	raw_cpu_write(kontend_current_sleeps, true);
	if (!is_kernels) {
		set_search_range(sleep, origin);
		kontend_sleep_call_describe(sleep);
	}
	/* Order the previous wait's open_id = 0 before this; see kontend_wait_open(). */
	smp_wmb();
	wait->id = id;
	wait->task = current;
	wait->totals_index = KONTEND_TOTALS_DISCARD;
	wait->sleep_state = PREPARED;
	wait->record.key = sleep->key;
	wait->object_id = is_kernels ? kontend_object_of_sleep(sleep) : 0;
	wait->record.result = 0;
	kontend_app_stack_give(sleep, takers ? id : 0, wait);
	/* The kernel's frames under an application's lock are those of a system call alone. */
	if (!is_kernels && !(is_idle(wait) && wanting))
		origin = NULL;
	kontend_dispatch_describe_sleep(wait, origin, wanting | takers);
	wait->claim.joined = 0;
	if (blames) {
		wait->start = kontend_clock_read();
		kontend_ledger_join(wait, wait->start);
	}
}

/* Returns true if the current task's @old sleep goes on as @sleep, which may be NULL. */
static noinline bool resume(struct kontend_wait *old, const struct kontend_sleep *sleep)
{
	if (sleep && goes_on(old, sleep)) {
		old->sleep_state = PREPARED;
		return true;
	}
	raw_cpu_write(has_paused, false);
	finish(old, kontend_clock_read());
	return false;
}

/*
 * Is the current task's interruptible sleep, in a system call of @kind, on no lock by a stack that
 * this CPU remembers? Only tasks write that memory and preemption is off, so this needs no guard.
 */
bool kontend_sleep_is_known_idle(enum kontend_call_kind kind)
{
	struct pt_regs *regs = task_pt_regs(current);

	return kontend_task_is_application(current) && kontend_call_looks_idle(kind, regs) &&
	       kontend_app_stack_is_idle(raw_cpu_ptr(walk_caches), regs);
}

/*
 * The current task is about to call the scheduler from the frame with @ip, @sp and @bp, in a system
 * call of @kind if it is an application.
 */
void kontend_sleep_prepare(unsigned long ip, unsigned long sp, unsigned long bp,
			   enum kontend_call_kind kind)
{
	struct kontend_wait *old = NULL;
	unsigned long flags, recorders;
	struct scratch *scratch;
	bool is_wanted, wants_idle;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	scratch = raw_cpu_ptr(scratches);
	scratch->origin.ip = ip;
	scratch->origin.sp = sp;
	scratch->origin.bp = bp;
	recorders = kontend_dispatch_sleep_recorders();
	is_wanted = (likely(recorders) || kontend_dispatch_blamers()) &&
		    !(READ_ONCE(current->__state) & TASK_NOLOAD);
	if (kontend_sleepers_may_have(current)) {
		old = kontend_sleepers_find_sleep(current);
		is_wanted &= !kontend_sleepers_find(current);
	}
	wants_idle = recorders & kontend_dispatch_recorders(KONTEND_LOCK_SLEEP);
	if (likely(is_wanted))
		classify(scratch, &scratch->origin, kind, wants_idle);
	else if (READ_ONCE(current->__state) & TASK_NOLOAD) /* as for tasks RCU */
		kontend_grace_period_note(&scratch->wait, &scratch->origin);
	if (unlikely(old) && resume(old, is_wanted ? &scratch->sleep : NULL))
		is_wanted = false;
	/* Most sleeps end here: they are on no lock, and nobody wants them. */
	if (is_wanted && (scratch->sleep.key.type != KONTEND_LOCK_SLEEP ||
			  scratch->sleep.end == KONTEND_WALK_NO_RULE || wants_idle))
		describe(&scratch->sleep, &scratch->origin, recorders);
	kontend_guard_leave(flags);
}

/* @wait's task is leaving its CPU in @state, and may be @preempted. The runqueue is locked. */
void kontend_sleep_leave_cpu(struct kontend_wait *wait, unsigned int state, bool preempted)
{
	unsigned long flags;

	if (unlikely(!kontend_guard_enter(&flags)))
		return;
	raw_cpu_write(has_paused, false);
	/* With PREEMPT_RT it can also stop for a spinlock on its way into this sleep. */
	if (wait->sleep_state != PREPARED || state == TASK_RUNNING || state == TASK_DEAD) {
		finish(wait, kontend_clock_read());
	} else if (!preempted && state != TASK_RTLOCK_WAIT) {
		wait->sleep_state = ASLEEP;
		if (!wait->open_id) {
			wait->start = kontend_clock_read();
			/* Pairs with the acquire in kontend_wait_snapshot(). */
			smp_store_release(&wait->open_id, wait->id);
		}
	}
	kontend_guard_leave(flags);
}

/* @wait's task is about to run on this CPU. The runqueue is locked. */
void kontend_sleep_regain_cpu(struct kontend_wait *wait)
{
	unsigned int type = wait->record.key.type;
	unsigned long flags;
	bool timed_out;

	raw_cpu_write(kontend_current_sleeps, true);
	if (wait->sleep_state != ASLEEP || unlikely(!kontend_guard_enter(&flags)))
		return;
	wait->woken = kontend_clock_read();
	timed_out = READ_ONCE(wait->timer_id) == wait->id;
	/* Each of a percpu-rwsem's readers wakes its writer, as it leaves or is turned away. */
	if ((timed_out && kontend_type_in(type, KONTEND_RUNTIME_TYPES)) ||
	    (type == KONTEND_LOCK_PERCPU_RWSEM_WRITE &&
	     kontend_percpu_rwsem_has_readers(wait->record.key.lock))) {
		WRITE_ONCE(wait->timer_id, 0);
		wait->sleep_state = PAUSED;
		raw_cpu_write(has_paused, true);
	} else {
		/* Only a thread lets go of an application's lock. A timer can also send a signal. */
		if (timed_out && !is_idle(wait) && !task_sigpending(wait->task) &&
		    kontend_type_in(type, KONTEND_APPLICATION_TYPES))
			wait->record.result = -ETIMEDOUT;
		finish(wait, wait->woken);
		raw_cpu_write(kontend_current_sleeps, false);
	}
	kontend_guard_leave(flags);
}

/* An interrupt is waking @task, which may be running still and may give up its slot meanwhile. */
void kontend_sleep_interrupted(const struct task_struct *task)
{
	struct kontend_wait *wait = kontend_sleepers_find_sleep(task);
	u64 id;

	if (!wait)
		return;
	id = READ_ONCE(wait->id);
	/* If the slot is still that task's after this, the id was too. */
	smp_rmb();
	if (kontend_sleepers_find_sleep(task) == wait)
		WRITE_ONCE(wait->timer_id, id);
}

static void settle_guarded(void *unused)
{
	struct kontend_wait *wait = kontend_sleepers_find_sleep(current);
	u64 now = kontend_clock_read();

	/* A task that is not running is on its way into its next sleep. */
	if (wait && wait->open_id && task_is_running(current) && pause_is_over(wait, now)) {
		raw_cpu_write(has_paused, false);
		finish(wait, now);
	}
}

static void settle_here(void *unused)
{
	kontend_guard_call_here(settle_guarded, NULL);
}

static bool cpu_has_paused(int cpu, void *unused)
{
	return READ_ONCE(per_cpu(has_paused, cpu));
}

/* Count the paused sleeps that did not go on. This must not race with kontend_sleeps_free(). */
void kontend_sleeps_settle(void)
{
	on_each_cpu_cond(cpu_has_paused, settle_here, NULL, true);
}

/* Has the sleep of which @copy is a snapshot ended, though it is not counted yet? */
bool kontend_sleep_is_over(const struct kontend_wait *copy)
{
	return copy->sleep_state != ASLEEP && pause_is_over(copy, kontend_clock_read());
}

/*
 * How long a sleep that is not being timed has lasted, by the scheduler's own accounts. Returns
 * U64_MAX if it may be older than the hooks.
 */
u64 kontend_sleeps_age_ns(const struct task_struct *task)
{
#ifdef CONFIG_SCHED_INFO
	u64 arrived = READ_ONCE(task->sched_info.last_arrival), began = READ_ONCE(began_clock);
	u64 ran = READ_ONCE(task->se.sum_exec_runtime) - READ_ONCE(task->se.prev_sum_exec_runtime);

	/* Only the fair class keeps the length of the last run. */
	if (began && arrived > began && READ_ONCE(task->prio) >= MAX_RT_PRIO)
		return kontend_clock_sub(local_clock(), arrived + ran);
#endif
	return U64_MAX;
}

int kontend_sleeps_alloc(void)
{
	unsigned int cpu;

	scratches = alloc_percpu(struct scratch);
	if (!scratches)
		return -ENOMEM;
	walk_caches = alloc_percpu(struct kontend_walk_cache);
	if (!walk_caches) {
		free_percpu(scratches);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu) {
		struct kontend_sleep *sleep = &per_cpu_ptr(scratches, cpu)->sleep;

		sleep->cache = per_cpu_ptr(walk_caches, cpu);
		sleep->has_table = true;
	}
	WRITE_ONCE(began_clock, local_clock());
	return 0;
}

/* Forget the sleeps that are open. No hook is running, and nothing settles. */
void kontend_sleeps_free(void)
{
	unsigned int i;

	WRITE_ONCE(began_clock, 0);
	for_each_possible_cpu(i)
		per_cpu(has_paused, i) = false;
	for (i = 0; i < kontend_sleepers_capacity(); i++) {
		struct kontend_wait *wait = kontend_sleepers_sleep_at(i);

		if (!wait)
			continue;
		WRITE_ONCE(wait->open_id, 0);
		kontend_ledger_forget(wait);
		kontend_sleepers_pop(wait);
	}
	atomic_set(&nr_idle, 0);
	free_percpu(walk_caches);
	free_percpu(scratches);
}
