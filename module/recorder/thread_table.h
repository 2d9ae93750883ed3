/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The threads that a recorder follows, and the sums of their time. It is a hash table by task,
 * with linear probing. Tasks are only compared, so the table holds no references.
 *
 * Each thread has one word, with its state and since when that has held. Whoever replaces the word
 * adds the time that it stood for to their own CPU's sums, so every stretch is counted once.
 */
#ifndef KONTEND_RECORDER_THREAD_TABLE_H
#define KONTEND_RECORDER_THREAD_TABLE_H

#include <linux/hash.h>
#include <linux/kontend.h>
#include <linux/percpu.h>

struct kontend_thread {
	const struct task_struct *task; /* NULL if the slot is free */
	u64 word; /* 0 unless the thread is being followed */
	atomic_t reach; /* no thread whose search starts here was ever this many steps away */
};

struct kontend_thread_sums {
	u64 ticks[KONTEND_NR_THREAD_STATES];
	u64 overflows;
};

struct kontend_thread_table {
	struct kontend_thread_sums __percpu *sums; /* these wrap */
	unsigned int bits;
	u64 read_ticks[KONTEND_NR_THREAD_STATES]; /* what earlier reads have returned */
	struct kontend_thread slots[];
};

size_t kontend_thread_table_bytes(void);
struct kontend_thread_table *kontend_thread_table_create(void);
void kontend_thread_table_destroy(struct kontend_thread_table *table);

/* These are safe in the scheduler. */
int kontend_thread_add(struct kontend_thread_table *table, const struct task_struct *task,
		       unsigned int state);
void kontend_thread_remove(struct kontend_thread_table *table, const struct task_struct *task);
void kontend_thread_enter(struct kontend_thread_table *table, struct kontend_thread *thread,
			  unsigned int state);
void kontend_thread_wake(struct kontend_thread_table *table, struct kontend_thread *thread);

/* The caller serialises these. */
void kontend_thread_table_read(struct kontend_thread_table *table,
			       struct kontend_thread_times *times);
void kontend_thread_table_empty(struct kontend_thread_table *table);

static __always_inline struct kontend_thread *kontend_thread_at(struct kontend_thread_table *table,
								unsigned int position)
{
	return &table->slots[position & (BIT(table->bits) - 1)];
}

/* Returns the slot of @task if it is being followed, else NULL. */
static __always_inline struct kontend_thread *
kontend_thread_find(struct kontend_thread_table *table, const struct task_struct *task)
{
	unsigned int position = hash_ptr(task, table->bits);
	int left = atomic_read(&table->slots[position].reach);

	for (; left; left--, position++) {
		struct kontend_thread *thread = kontend_thread_at(table, position);

		if (READ_ONCE(thread->task) == task && READ_ONCE(thread->word))
			return thread;
	}
	return NULL;
}

#endif
