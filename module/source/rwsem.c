// SPDX-License-Identifier: GPL-2.0-only
/*
 * ftrace callbacks at the entries of a few functions add what the lock tracepoints leave out of a
 * writer's wait. No task spins or sleeps in the module.
 *
 * An rwsem's writer has two ways out of its slow path. It wins the lock by spinning, and then calls
 * osq_unlock() as the owner. Or it queues, and the tracepoints report that and the end.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "source/rwsem.h"

#include <linux/percpu-rwsem.h>

#include "abandoned.h"
#include "compat.h"
#include "describe/holder.h"
#include "sleeper_table.h"
#include "source/callbacks.h"
#include "source/hook.h"
#include "source/source.h"
#include "symbol.h"
#include "timing/traced.h"

/* With PREEMPT_RT an rwsem is built on an rt-mutex, whose wait includes its spinning. */
#if defined(CONFIG_RWSEM_SPIN_ON_OWNER) && !defined(CONFIG_PREEMPT_RT)
#define WRITERS_SPIN 1
#else
#define WRITERS_SPIN 0
#endif

/* What an rwsem's count has for a writer, for a queue, and for each reader. */
#define COUNT_WRITER BIT(0)
#define COUNT_WAITERS BIT(1)
#define COUNT_READER BIT(8)

#define MAX_TRIALS 64

DECLARE_RWSEM(kontend_trial_rwsem);

/* The mutex in sources.c protects these. Only the task that runs a trial sets the last two. */
static bool is_hooked;
static __maybe_unused bool saw_begin, saw_win;

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) || defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)

enum {
	LEAVE_SPINNERS,
	SPIN_ON_OWNER,
	WRITE_SLOW_PATH,
	PERCPU_QUEUE,
	NR_HOOKS,
};

/* The extent of each hooked function. It is empty if the kernel lacks the function. */
static struct kontend_text hooked[NR_HOOKS] __read_mostly;

/* A mutex's spinners come here too. A live patch or a tracer can disguise the caller. */
static __always_inline void leave_spinners(struct optimistic_spin_queue *queue)
{
#if WRITERS_SPIN
	struct rw_semaphore *sem = container_of(queue, struct rw_semaphore, osq);

	if (unlikely(sem == &kontend_trial_rwsem))
		saw_win = kontend_holder_is_current(sem, KONTEND_LOCK_RWSEM_WRITE);
	else
		kontend_traced_stop_spinning(sem);
#endif
}

static noinline void enter_slow_path(struct rw_semaphore *sem, unsigned long parent_ip,
				     struct ftrace_regs *regs)
{
	struct kontend_origin origin = kontend_entry_origin(parent_ip, regs);

	if (unlikely(sem == &kontend_trial_rwsem))
		saw_begin = true;
	else if (likely(READ_ONCE(kontend_wins_are_seen)) && kontend_may_hook())
		kontend_traced_begin_unqueued(sem, &origin);
}

/* The tracepoint's beginning was ignored if the lock had no writer then. Its end will come. */
static noinline void queue_behind_writer(struct percpu_rw_semaphore *sem, unsigned long parent_ip,
					 struct ftrace_regs *regs)
{
	struct kontend_origin origin = kontend_entry_origin(parent_ip, regs);

	if (!kontend_sleepers_find(current) && kontend_may_hook())
		kontend_traced_begin(sem, KONTEND_LOCK_PERCPU_RWSEM_WRITE, &origin);
}

static __always_inline void enter_function(unsigned long ip, unsigned long parent_ip,
					   struct ftrace_regs *regs)
{
	void *lock = (void *)kontend_ftrace_argument(regs, 0);

	/* The first has the lock held. */
	if (kontend_text_has(&hooked[LEAVE_SPINNERS], ip))
		leave_spinners(lock);
	else if (kontend_text_has(&hooked[SPIN_ON_OWNER], ip))
		kontend_traced_spin_again();
	else if (kontend_text_has(&hooked[WRITE_SLOW_PATH], ip))
		enter_slow_path(lock, parent_ip, regs);
	/* The second argument is a bool, and is set for a reader. */
	else if (!(u8)kontend_ftrace_argument(regs, 1))
		queue_behind_writer(lock, parent_ip, regs);
}

static struct kontend_callback *const callback = &kontend_callbacks[KONTEND_CALLBACK_RWSEM];

static void at_entry(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		     struct ftrace_regs *regs)
{
	preempt_disable_notrace();
	if (kontend_callback_is_on(callback))
		enter_function(ip, parent_ip, regs);
	preempt_enable_notrace();
}

/* A compiler's copy of a function may have other arguments. It is taken where a trial can tell. */
static void find_functions(void)
{
	if (WRITERS_SPIN) {
		hooked[LEAVE_SPINNERS] = kontend_symbol_near(up_write, "osq_unlock", true);
		hooked[SPIN_ON_OWNER] = kontend_symbol_near(up_write, "rwsem_spin_on_owner", true);
		hooked[WRITE_SLOW_PATH] =
			kontend_symbol_near(down_write, "rwsem_down_write_slowpath", true);
	}
	hooked[PERCPU_QUEUE] = kontend_symbol_near(percpu_up_write, "percpu_rwsem_wait", false);
}

static int hook(void)
{
	unsigned int i, count = 0;
	int err = 0;

	find_functions();
	for (i = 0; i < NR_HOOKS && err != -ENOMEM; i++) {
		err = hooked[i].bytes ?
			      ftrace_set_filter_ip(&callback->ops, hooked[i].start, 0, !count) :
			      -ENOENT;
		count += !err;
	}
	if (count && err != -ENOMEM)
		err = kontend_callback_start(callback, at_entry, KONTEND_FTRACE_ARGUMENTS);
	if (count && err)
		kontend_callback_stop(callback);
	return err;
}

static void unhook(void)
{
	kontend_callback_stop(callback);
}

#else

static int hook(void)
{
	return -EOPNOTSUPP;
}

static void unhook(void)
{
}

#endif

#if WRITERS_SPIN

static bool count_is_understood(struct rw_semaphore *sem)
{
	long written, read;

	down_write(sem);
	written = atomic_long_read(&sem->count);
	downgrade_write(sem);
	read = atomic_long_read(&sem->count);
	up_read(sem);
	return written == COUNT_WRITER && read == COUNT_READER;
}

/* A free lock that claims to have a queue sends a writer to the slow path, where it wins at once. */
static void take_slow_path(struct rw_semaphore *sem)
{
	atomic_long_set(&sem->count, COUNT_WAITERS);
	down_write(sem);
	atomic_long_andnot(COUNT_WAITERS, &sem->count);
	up_write(sem);
}

/* Do the hooks see both ends of a wait? After kernel.ftrace_enabled=0 they see nothing. */
static bool run_trial(void)
{
	unsigned int tries = MAX_TRIALS;

	if (!is_hooked || !count_is_understood(&kontend_trial_rwsem))
		return false;
	saw_begin = false;
	saw_win = kontend_wins_are_seen;
	/* A writer that is due to give up its CPU does not spin. */
	do {
		cond_resched();
		take_slow_path(&kontend_trial_rwsem);
	} while (saw_begin && !saw_win && --tries);
	return saw_begin && saw_win;
}

static u32 check(void)
{
	kontend_sleepers_sweep(true);
	if (!run_trial())
		return KONTEND_BLIND_RWSEM_SPINS;
	WRITE_ONCE(kontend_wins_are_seen, true);
	return 0;
}

#else

static u32 check(void)
{
	return 0;
}

#endif

/* A kernel that cannot be hooked is measured all the same, and check() says that it is blind. */
static int attach(void)
{
	int err = hook();

	if (err == -ENOMEM)
		return err;
	is_hooked = !err;
	if (check())
		pr_info_ratelimited("an rwsem's spinning cannot be seen (%pe)\n",
				    ERR_PTR(err ?: -ENOLINK));
	return 0;
}

/* The tracepoints are still attached, and end the waits that have queued. */
static void detach(void)
{
	WRITE_ONCE(kontend_wins_are_seen, false);
	if (is_hooked)
		unhook();
	kontend_sleepers_sweep(false);
}

const struct kontend_source kontend_rwsem_source = {
	.types = (WRITERS_SPIN ? BIT(KONTEND_LOCK_RWSEM_WRITE) : 0) |
		 BIT(KONTEND_LOCK_PERCPU_RWSEM_WRITE),
	.attach = attach,
	.detach = detach,
	.check = check,
};
