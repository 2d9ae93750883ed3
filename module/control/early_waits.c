// SPDX-License-Identifier: GPL-2.0-only
/*
 * No source saw an early wait begin, so none reports its end. Its thread is found by its stack,
 * and is then looked at every so often until it has left the lock's code.
 */
#include "control/early_waits.h"

#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "describe/lock_text.h"
#include "describe/stack.h"
#include "shared/lock_functions.h"
#include "sleeper_table.h"

#define LOOK_JIFFIES (HZ / 4)
/* The scheduler and a lock's own functions take fewer frames than this. */
#define MAX_FRAMES 10
/* A waiter that wakes and loses the lock again runs for a moment, but not for long. */
#define MAX_MISSES 2

struct early_wait {
	struct list_head node;
	struct pid *thread;
	unsigned long sleeps; /* how often the thread had slept when its stack was last read */
	unsigned int misses; /* looks in a row that found it running */
	int type;
};

static void look_again(struct work_struct *work);

/* While this work is queued or running, only it uses the list and writes the figures. */
static DECLARE_DELAYED_WORK(look_work, look_again);
static LIST_HEAD(early_waits);
static u64 looked_ns;
static unsigned int nr_open[KONTEND_TYPE_LIMIT];
static u64 waited_ns[KONTEND_TYPE_LIMIT];

static bool has_lock_text(const u64 *frames, unsigned int nr_frames)
{
	while (nr_frames--) {
		if (kontend_is_lock_text(frames[nr_frames]))
			return true;
	}
	return false;
}

/* Returns the lock type that a stack sleeps on, or -ENOENT. */
static int type_of_stack(const u64 *frames, unsigned int nr_frames)
{
	char name[KSYM_SYMBOL_LEN];
	struct kontend_text text;
	unsigned int i;

	/* Looking up symbols is slow, and most threads need none. */
	if (!has_lock_text(frames, nr_frames))
		return -ENOENT;
	for (i = 0; i < nr_frames && kontend_symbol_find(frames[i] - 1, &text, name); i++) {
		int type;

		/* The compiler adds suffixes such as ".constprop.0". */
		*strchrnul(name, '.') = '\0';
		type = kontend_lock_function(name);
		if (type >= 0)
			return type;
		if (!kontend_is_lock_text(frames[i]) && !strstr(name, "schedule") &&
		    !kontend_sleep_helper(name))
			break;
	}
	return -ENOENT;
}

/*
 * Returns the lock type of the untimed wait that @wait's thread is in, -ENOENT if it is in none,
 * or -EAGAIN if its stack cannot be read just now. The caller holds rcu_read_lock().
 */
static int look_at(struct early_wait *wait)
{
	struct task_struct *task = pid_task(wait->thread, PIDTYPE_PID);
	u64 frames[MAX_FRAMES];
	unsigned int nr_frames;
	unsigned long sleeps;

	if (!task || READ_ONCE(task->exit_state))
		return -ENOENT;
	sleeps = READ_ONCE(task->nvcsw);
	if (wait->type >= 0 && sleeps == wait->sleeps && !task_is_running(task))
		return wait->type;
	nr_frames = kontend_stack_save_sleeper(task, frames, MAX_FRAMES);
	if (!nr_frames)
		return -EAGAIN;
	wait->sleeps = sleeps;
	return kontend_sleepers_find(task) ? -ENOENT : type_of_stack(frames, nr_frames);
}

static void forget(struct early_wait *wait)
{
	WRITE_ONCE(nr_open[wait->type], nr_open[wait->type] - 1);
	list_del(&wait->node);
	put_pid(wait->thread);
	kfree(wait);
}

/* Only time between two sightings counts, so a wait's last moments are left out. */
static void look_again(struct work_struct *work)
{
	u64 now_ns = ktime_get_ns();
	struct early_wait *wait, *next;

	list_for_each_entry_safe(wait, next, &early_waits, node) {
		int type;

		rcu_read_lock();
		type = look_at(wait);
		rcu_read_unlock();
		wait->misses = type == -EAGAIN ? wait->misses + 1 : 0;
		if (type == wait->type)
			WRITE_ONCE(waited_ns[type], waited_ns[type] + now_ns - looked_ns);
		else if (type != -EAGAIN || wait->misses > MAX_MISSES)
			forget(wait);
		cond_resched();
	}
	looked_ns = now_ns;
	if (!list_empty(&early_waits))
		queue_delayed_work(system_dfl_wq, &look_work, LOOK_JIFFIES);
}

/* Find the next early wait from thread id *@tid on. Its thread then has a reference. */
static bool find_next(int *tid, struct early_wait *wait)
{
	do {
		cond_resched();
		wait->type = -ENOENT;
		rcu_read_lock();
		wait->thread = find_ge_pid(*tid, &init_pid_ns);
		if (wait->thread) {
			*tid = pid_nr(wait->thread) + 1;
			wait->type = look_at(wait);
		}
		if (wait->type >= 0)
			get_pid(wait->thread);
		rcu_read_unlock();
	} while (wait->thread && wait->type < 0);
	return wait->thread;
}

int kontend_early_waits_init(void)
{
	struct early_wait found = {}, *wait;
	int tid = 1;

	memset(waited_ns, 0, sizeof(waited_ns));
	looked_ns = ktime_get_ns();
	while (find_next(&tid, &found)) {
		wait = kmemdup(&found, sizeof(found), GFP_KERNEL);
		if (!wait) {
			put_pid(found.thread);
			kontend_early_waits_exit();
			return -ENOMEM;
		}
		list_add_tail(&wait->node, &early_waits);
		nr_open[wait->type]++;
	}
	if (!list_empty(&early_waits))
		queue_delayed_work(system_dfl_wq, &look_work, LOOK_JIFFIES);
	return 0;
}

void kontend_early_waits_exit(void)
{
	struct early_wait *wait, *next;

	cancel_delayed_work_sync(&look_work);
	list_for_each_entry_safe(wait, next, &early_waits, node)
		forget(wait);
}

unsigned int kontend_early_waits_open(unsigned int type)
{
	return READ_ONCE(nr_open[type]);
}

u64 kontend_early_waits_ns(unsigned int type)
{
	return READ_ONCE(waited_ns[type]);
}
