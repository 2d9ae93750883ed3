// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/thread_table.h"

#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "clock.h"
#include "sleeper_table.h"

/* There are four slots for each of max_waiters. */
#define EXTRA_BITS 2
#define MAX_PROBES 64

/* A word has the time above these bits. */
#define STATE_MASK 7ULL
#define FOLLOWED 8ULL
#define TIME_SHIFT 4

static unsigned int table_bits(void)
{
	return ilog2(kontend_sleepers_capacity()) + EXTRA_BITS;
}

size_t kontend_thread_table_bytes(void)
{
	return sizeof(struct kontend_thread_table) +
	       (sizeof(struct kontend_thread) << table_bits());
}

struct kontend_thread_table *kontend_thread_table_create(void)
{
	struct kontend_thread_table *table = vzalloc(kontend_thread_table_bytes());

	if (!table)
		return NULL;
	table->bits = table_bits();
	table->sums = alloc_percpu(struct kontend_thread_sums);
	if (table->sums)
		return table;
	vfree(table);
	return NULL;
}

void kontend_thread_table_destroy(struct kontend_thread_table *table)
{
	if (table)
		free_percpu(table->sums);
	vfree(table);
}

static u64 make_word(u64 since, unsigned int state)
{
	return since << TIME_SHIFT | FOLLOWED | state;
}

/* Replace the word *@old by @new, which may be 0. If it has changed, update *@old and fail. */
static __always_inline bool replace(struct kontend_thread_table *table,
				    struct kontend_thread *thread, u64 *old, u64 new, u64 now)
{
	/* The word lacks the clock's top bits, and another CPU's clock may be slightly ahead. */
	s64 ticks = (s64)((now - (*old >> TIME_SHIFT)) << TIME_SHIFT) >> TIME_SHIFT;

	if (!try_cmpxchg64(&thread->word, old, new))
		return false;
	if (ticks > 0)
		this_cpu_add(table->sums->ticks[*old & STATE_MASK], ticks);
	return true;
}

void kontend_thread_enter(struct kontend_thread_table *table, struct kontend_thread *thread,
			  unsigned int state)
{
	u64 word = READ_ONCE(thread->word), now = kontend_clock_read();

	while (word && !replace(table, thread, &word, make_word(now, state), now))
		now = kontend_clock_read();
}

/* A wait for a lock goes on until its thread has a CPU again. */
void kontend_thread_wake(struct kontend_thread_table *table, struct kontend_thread *thread)
{
	unsigned int state = READ_ONCE(thread->word) & STATE_MASK;

	if (state == KONTEND_THREAD_IO || state == KONTEND_THREAD_SLEEP)
		kontend_thread_enter(table, thread, KONTEND_THREAD_QUEUED);
}

static struct kontend_thread *claim(struct kontend_thread_table *table, unsigned int home,
				    const struct task_struct *task)
{
	atomic_t *reach = &table->slots[home].reach;
	int step, old = atomic_read(reach);

	for (step = 0; step < MAX_PROBES; step++) {
		struct kontend_thread *thread = kontend_thread_at(table, home + step);

		/* This pairs with the release in kontend_thread_remove(). */
		if (READ_ONCE(thread->task) || cmpxchg(&thread->task, NULL, task))
			continue;
		while (old <= step && !atomic_try_cmpxchg(reach, &old, step + 1))
			cpu_relax();
		return thread;
	}
	return NULL;
}

/*
 * Follow @task, which is in @state from now on. Returns -EEXIST if another CPU has added it or is
 * trying to, in which case both may fail. Success is a full barrier.
 */
int kontend_thread_add(struct kontend_thread_table *table, const struct task_struct *task,
		       unsigned int state)
{
	unsigned int home = hash_ptr(task, table->bits);
	struct kontend_thread *thread = claim(table, home, task);
	int step, reach;

	if (!thread) {
		this_cpu_inc(table->sums->overflows);
		return -ENOSPC;
	}
	/* Of two CPUs that claim slots for one task, at least one sees the other's here. */
	smp_mb();
	reach = atomic_read(&table->slots[home].reach);
	for (step = 0; step < reach; step++) {
		const struct kontend_thread *other = kontend_thread_at(table, home + step);

		if (other != thread && READ_ONCE(other->task) == task) {
			WRITE_ONCE(thread->task, NULL);
			return -EEXIST;
		}
	}
	xchg(&thread->word, make_word(kontend_clock_read(), state));
	return 0;
}

void kontend_thread_remove(struct kontend_thread_table *table, const struct task_struct *task)
{
	struct kontend_thread *thread;

	while ((thread = kontend_thread_find(table, task))) {
		/* The slot may have changed hands, so its task is read again after its word. */
		u64 word = smp_load_acquire(&thread->word);

		if (word && READ_ONCE(thread->task) == task &&
		    replace(table, thread, &word, 0, kontend_clock_read())) {
			/* We are done with the slot; pairs with the cmpxchg() in claim(). */
			smp_store_release(&thread->task, NULL);
			return;
		}
	}
}

/* Count every thread's time up to now. One whose word changes meanwhile has just been counted. */
static void count_open_stretches(struct kontend_thread_table *table)
{
	unsigned int i;

	for (i = 0; i < BIT(table->bits); i++) {
		u64 word = READ_ONCE(table->slots[i].word), now;

		if (word) {
			now = kontend_clock_read();
			replace(table, &table->slots[i], &word, make_word(now, word & STATE_MASK),
				now);
		}
		if (!(i % 1024))
			cond_resched();
	}
}

/* Take the time since the last read. */
void kontend_thread_table_read(struct kontend_thread_table *table,
			       struct kontend_thread_times *times)
{
	unsigned int cpu, state;

	count_open_stretches(table);
	for (state = 0; state < KONTEND_NR_THREAD_STATES; state++) {
		u64 ticks = 0;

		for_each_possible_cpu(cpu)
			ticks += READ_ONCE(per_cpu_ptr(table->sums, cpu)->ticks[state]);
		times->ns[state] = kontend_clock_to_ns(ticks - table->read_ticks[state]);
		table->read_ticks[state] = ticks;
	}
	times->overflows = 0;
	for_each_possible_cpu(cpu)
		times->overflows += READ_ONCE(per_cpu_ptr(table->sums, cpu)->overflows);
}

/* Stop following every thread. Nothing else is using the table. */
void kontend_thread_table_empty(struct kontend_thread_table *table)
{
	count_open_stretches(table);
	memset(table->slots, 0, sizeof(*table->slots) << table->bits);
}
