// SPDX-License-Identifier: LGPL-2.1-or-later
/* Timers: declaring them, measuring, and their summaries. */
#include <kontend/trace.h>

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "lib/trace/malloc_stats.h"
#include "lib/trace/memory.h"
#include "lib/trace/timer_shard.h"
#include "shared/percentile.h"
#include "shared/timer_text.h"

/* Indexed by number, from 1. An entry never changes once @nr_timers covers it. */
static struct timer {
	uint32_t name;
	uint32_t description;
	uint32_t flags;
} timers[NR_TIMER_SLOTS];
static uint32_t nr_timers;
static uint32_t nr_published;
static bool forked;

static void publish_timers(bool afresh)
{
	if (afresh)
		nr_published = 0;
	for (; nr_published < nr_timers; nr_published++) {
		const struct timer *timer = &timers[nr_published + 1];
		struct app_timer *block;

		block = kontend_memory_add(APP_BLOCK_TIMER, timer->name, sizeof(*block));
		if (!block)
			return;
		block->description = timer->description;
		block->flags = timer->flags & KONTEND_TIMER_NO_SUMMARY ? APP_TIMER_QUIET : 0;
		kontend_memory_publish();
	}
}

static struct publisher publisher = { .publish = publish_timers };

static uint32_t declare(const struct timer *timer)
{
	for (uint32_t number = 1; number <= nr_timers; number++)
		if (timers[number].name == timer->name)
			return number;
	if (nr_timers == APP_MAX_TIMERS)
		return 0;
	timers[nr_timers + 1] = *timer;
	store_release(nr_timers, nr_timers + 1);
	kontend_memory_update(&publisher);
	return nr_timers;
}

uint32_t kontend_timer(const char *name, const char *description, uint32_t flags)
{
	struct timer timer = { .name = kontend_name(name), .flags = flags };
	uint32_t number;

	if (!timer.name || flags & ~KONTEND_TIMER_NO_SUMMARY)
		return 0;
	timer.description = kontend_name(description);
	kontend_setup_lock();
	number = declare(&timer);
	kontend_setup_unlock();
	return number;
}

static bool exists(uint32_t timer)
{
	return timer && timer <= load_acquire(nr_timers);
}

void kontend_timer_add(uint32_t timer, uint64_t ns)
{
	if (!exists(timer) || !kontend_shard_add(timer, timers[timer].name, ns))
		count_drop(measurements);
	kontend_malloc_poll();
}

/* A measurement that began in another thread may seem to end a few nanoseconds before that. */
static __attribute__((noinline)) uint64_t end_at(uint32_t timer, uint64_t begin_ns, uint64_t now_ns)
{
	kontend_timer_add(timer, now_ns > begin_ns ? now_ns - begin_ns : 0);
	return now_ns;
}

static __attribute__((noinline)) uint64_t end_slowly(uint32_t timer, uint64_t begin_ns)
{
	return end_at(timer, begin_ns, kontend_time_ns());
}

uint64_t kontend_timer_end(uint32_t timer, uint64_t begin_ns)
{
	struct thread *thread = kontend_this_thread;
	struct app_shard *shard;
	uint64_t now_ns;

	if (!clock_read(&thread->clock, &now_ns) || unlikely(timer >= NR_TIMER_SLOTS))
		return end_slowly(timer, begin_ns);
	shard = sparse_get(thread->timer_shards, timer);
	if (!shard_covers(shard, now_ns - begin_ns))
		return end_at(timer, begin_ns, now_ns);
	shard_count(shard, now_ns - begin_ns);
	return now_ns;
}

void kontend_timer_merge(uint32_t into, uint32_t from)
{
	struct shard_sum sum;

	if (!exists(from))
		return;
	kontend_shard_sum(from, &sum);
	if (!exists(into) || !kontend_shard_merge(into, timers[into].name, &sum))
		add_relaxed(kontend_memory()->drops.measurements, sum.count);
}

static __u64 count_in(const void *sum, unsigned int bucket)
{
	return ((const struct shard_sum *)sum)->buckets[bucket];
}

static uint64_t percentile(const struct shard_sum *sum, unsigned int percent)
{
	const struct kontend_histogram histogram = {
		.count_in = count_in,
		.counts = sum,
		.end = KONTEND_NR_BUCKETS,
		.min_ns = sum->min_ns,
		.max_ns = sum->max_ns,
	};

	return kontend_percentile(&histogram, percent);
}

int kontend_timer_read(uint32_t timer, struct kontend_timer_summary *summary)
{
	struct shard_sum sum;
	uint32_t size = summary->size;

	if (size < sizeof(*summary))
		return -EINVAL;
	if (!exists(timer))
		return -ENOENT;
	kontend_shard_sum(timer, &sum);
	memset(summary, 0, size);
	summary->size = size;
	summary->count = sum.count;
	summary->total_ns = sum.total_ns;
	summary->min_ns = sum.min_ns;
	summary->max_ns = sum.max_ns;
	summary->p50_ns = percentile(&sum, 50);
	summary->p90_ns = percentile(&sum, 90);
	summary->p99_ns = percentile(&sum, 99);
	return 0;
}

/* Print a name with its control characters escaped: those of ASCII, and C1 in UTF-8. */
static bool print_name(uint32_t name, const char *after, FILE *file)
{
	const unsigned char *text = (const unsigned char *)(kontend_name_text(name) ?: "");
	char line[4 * KONTEND_MAX_NAME_BYTES + 1] = "", *end = line;

	for (size_t i = 0; text[i]; i++) {
		bool control = text[i] < 0x20 || text[i] == 0x7f ||
			       (text[i] == 0xc2 && (text[i + 1] & 0xe0) == 0x80) ||
			       (i && text[i - 1] == 0xc2 && (text[i] & 0xe0) == 0x80);

		end += snprintf(end, sizeof("\\xff"), control ? "\\x%02x" : "%c", text[i]);
	}
	return fprintf(file, "%s%s", line, after) >= 0;
}

static int print_sum(const struct timer *timer, const struct shard_sum *sum, FILE *file)
{
	struct kontend_timer_text figures =
		kontend_timer_text(sum->count, sum->total_ns, sum->min_ns, sum->max_ns);
	bool written;

	flockfile(file);
	written = print_name(timer->name, ": ", file) &&
		  print_name(timer->description, "\n", file) && fputs(figures.text, file) >= 0;
	funlockfile(file);
	return written && !fflush(file) ? 0 : -(errno ?: EIO);
}

int kontend_timer_print(uint32_t timer, FILE *file)
{
	struct shard_sum sum;

	if (!exists(timer))
		return -ENOENT;
	kontend_shard_sum(timer, &sum);
	return print_sum(&timers[timer], &sum, file);
}

int kontend_print_timers(FILE *file)
{
	int err = 0;

	for (uint32_t timer = 1; !err && exists(timer); timer++)
		err = kontend_timer_print(timer, file);
	return err;
}

/* A forked child leaves the timers that it did not use to its parent. */
AT_EXIT static void print_at_exit(void)
{
	const struct app_header *memory = kontend_memory_peek();
	struct shard_sum sum;

	for (uint32_t timer = 1; exists(timer); timer++) {
		if (timers[timer].flags & KONTEND_TIMER_NO_SUMMARY)
			continue;
		kontend_shard_sum(timer, &sum);
		if (sum.count || !forked)
			print_sum(&timers[timer], &sum, stderr);
	}
	if (memory && nr_timers && load_relaxed(memory->drops.measurements))
		fprintf(stderr, "libkontend: measurements that found no room: %" PRIu64 "\n",
			load_relaxed(memory->drops.measurements));
}

static void note_fork(void)
{
	forked = true;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, note_fork);
}
