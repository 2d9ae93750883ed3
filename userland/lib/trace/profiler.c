// SPDX-License-Identifier: LGPL-2.1-or-later
/* The public calls on a profiler. NULL stands for the default profiler. */
#include <kontend/trace.h>

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "lib/trace/default_profiler.h"
#include "lib/trace/annotations.h"
#include "lib/trace/internal.h"
#include "lib/trace/memory.h"
#include "lib/trace/profiler_data.h"

/* fork() locks the list and every profiler, so that the child gets them consistent. */
static LIST_HEAD(profiler_list, kontend_profiler) profilers;
static pthread_mutex_t profilers_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_all(void)
{
	pthread_mutex_lock(&profilers_lock);
	for (struct kontend_profiler *each = LIST_FIRST(&profilers); each;
	     each = LIST_NEXT(each, link))
		pthread_mutex_lock(&each->lock);
}

static void unlock_all(void)
{
	for (struct kontend_profiler *each = LIST_FIRST(&profilers); each;
	     each = LIST_NEXT(each, link))
		pthread_mutex_unlock(&each->lock);
	pthread_mutex_unlock(&profilers_lock);
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(lock_all, unlock_all, unlock_all);
}

/* Returns errno, for unlock() to restore. */
static int lock(struct kontend_profiler *profiler)
{
	pthread_mutex_lock(&profiler->lock);
	return errno;
}

static void unlock(struct kontend_profiler *profiler, int error)
{
	pthread_mutex_unlock(&profiler->lock);
	errno = error;
}

int kontend_profiler_new(struct kontend_profiler **profiler)
{
	*profiler = calloc(1, sizeof(**profiler));
	if (!*profiler)
		return -ENOMEM;
	pthread_mutex_init(&(*profiler)->lock, NULL);
	(*profiler)->base_ns = kontend_time_ns();
	pthread_mutex_lock(&profilers_lock);
	LIST_INSERT_HEAD(&profilers, *profiler, link);
	pthread_mutex_unlock(&profilers_lock);
	return 0;
}

void kontend_profiler_free(struct kontend_profiler *profiler)
{
	if (!profiler)
		return;
	pthread_mutex_lock(&profilers_lock);
	LIST_REMOVE(profiler, link);
	pthread_mutex_unlock(&profilers_lock);
	pthread_mutex_destroy(&profiler->lock);
	free(profiler->intervals);
	free(profiler->counters);
	free(profiler);
}

static int copy_created(struct kontend_profiler *from, struct kontend_profiler *copy)
{
	int error = lock(from);
	bool whole = true;

	copy->base_ns = from->base_ns;
	copy->dropped = from->dropped;
	for (size_t i = 0; whole && i < from->nr_intervals; i++)
		whole = kontend_append_interval(copy, &from->intervals[i]);
	for (size_t i = 0; whole && i < from->nr_counters; i++) {
		struct counter *counter = kontend_find_counter(copy, from->counters[i].name, true);

		whole = counter;
		if (counter)
			counter->value = from->counters[i].value;
	}
	unlock(from, error);
	return whole ? 0 : -ENOMEM;
}

/* Of two intervals that end together, the inner one comes first. */
static int compare_ends(const void *left, const void *right)
{
	const struct interval *one = left, *other = right;

	if (one->end_ns != other->end_ns)
		return one->end_ns < other->end_ns ? -1 : 1;
	return (one->start_ns < other->start_ns) - (one->start_ns > other->start_ns);
}

int kontend_profiler_copy(struct kontend_profiler *profiler, struct kontend_profiler **copy)
{
	int err = kontend_profiler_new(copy);

	if (!err)
		err = profiler ? copy_created(profiler, *copy) : kontend_default_copy(*copy);
	if (err) {
		kontend_profiler_free(*copy);
		*copy = NULL;
	} else if ((*copy)->nr_intervals) {
		qsort((*copy)->intervals, (*copy)->nr_intervals, sizeof(struct interval),
		      compare_ends);
	}
	return err;
}

void kontend_profiler_reset(struct kontend_profiler *profiler, uint64_t base_ns)
{
	int error;

	base_ns = base_ns ?: kontend_time_ns();
	if (!profiler) {
		kontend_default_reset(base_ns);
		return;
	}
	error = lock(profiler);
	profiler->base_ns = base_ns;
	profiler->dropped = 0;
	profiler->nr_intervals = 0;
	for (size_t i = 0; i < profiler->nr_counters; i++)
		profiler->counters[i].value = 0;
	unlock(profiler, error);
}

static uint64_t read_field(struct kontend_profiler *profiler, const uint64_t *field)
{
	int error = lock(profiler);
	uint64_t value = *field;

	unlock(profiler, error);
	return value;
}

uint64_t kontend_profiler_base_ns(struct kontend_profiler *profiler)
{
	return profiler ? read_field(profiler, &profiler->base_ns) : kontend_default_base_ns();
}

uint64_t kontend_profiler_dropped(struct kontend_profiler *profiler)
{
	return profiler ? read_field(profiler, &profiler->dropped) : kontend_default_dropped();
}

static void add_interval(struct kontend_profiler *profiler, uint32_t name, uint64_t start_ns,
			 uint64_t end_ns, unsigned int level)
{
	struct interval interval = {
		.start_ns = start_ns < end_ns ? start_ns : end_ns,
		.end_ns = end_ns,
		.name = name,
		.level = fit_level(level),
		.tid = kontend_thread_id(),
	};
	int error = lock(profiler), cpu = sched_getcpu();

	interval.cpu = cpu < 0 ? 0 : cpu;
	if (!kontend_append_interval(profiler, &interval))
		profiler->dropped++;
	unlock(profiler, error);
}

void kontend_profiler_interval(struct kontend_profiler *profiler, uint32_t name, uint64_t start_ns,
			       uint64_t end_ns, unsigned int level)
{
	if (!kontend_enabled(level))
		return;
	if (profiler)
		add_interval(profiler, name, start_ns, end_ns, level);
	else
		kontend_write_interval(name, start_ns, end_ns, level);
}

static void change(struct kontend_profiler *profiler, uint32_t name, int64_t amount, bool add)
{
	struct counter *counter;
	int error;

	if (!profiler) {
		kontend_default_change(name, amount, add);
		return;
	}
	error = lock(profiler);
	counter = kontend_name_text(name) ? kontend_find_counter(profiler, name, true) : NULL;
	if (counter)
		counter->value = (add ? counter->value : 0) + (uint64_t)amount;
	else
		count_drop(counter_changes);
	unlock(profiler, error);
}

void kontend_profiler_add(struct kontend_profiler *profiler, uint32_t name, int64_t delta)
{
	change(profiler, name, delta, true);
}

void kontend_profiler_set(struct kontend_profiler *profiler, uint32_t name, int64_t value)
{
	change(profiler, name, value, false);
}

int64_t kontend_profiler_counter(struct kontend_profiler *profiler, uint32_t name)
{
	const struct counter *counter;
	int64_t value;
	int error;

	if (!profiler)
		return kontend_default_counter(name);
	error = lock(profiler);
	counter = kontend_find_counter(profiler, name, false);
	value = counter ? counter->value : 0;
	unlock(profiler, error);
	return value;
}

int kontend_profiler_read_intervals(struct kontend_profiler *profiler, kontend_interval_fn callback,
				    void *data)
{
	struct kontend_profiler *copy;
	int result = kontend_profiler_copy(profiler, &copy);

	for (size_t i = 0; !result && i < copy->nr_intervals; i++) {
		const struct interval *kept = &copy->intervals[i];
		const struct kontend_interval interval = {
			.name = kontend_name_text(kept->name) ?: "",
			.start_ns = kept->start_ns - copy->base_ns,
			.end_ns = kept->end_ns - copy->base_ns,
			.level = kept->level,
			.tid = kept->tid,
		};

		result = callback(&interval, data);
	}
	kontend_profiler_free(copy);
	return result;
}

int kontend_profiler_read_counters(struct kontend_profiler *profiler, kontend_counter_fn callback,
				   void *data)
{
	struct kontend_profiler *copy;
	int result = kontend_profiler_copy(profiler, &copy);

	for (size_t i = 0; !result && i < copy->nr_counters; i++)
		result = callback(kontend_name_text(copy->counters[i].name),
				  copy->counters[i].value, data);
	kontend_profiler_free(copy);
	return result;
}
