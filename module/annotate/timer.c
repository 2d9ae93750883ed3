// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/timer.h"

#include <linux/percpu.h>
#include <linux/printk.h>

#include "clock.h"
#include "shared/percentile.h"
#include "shared/timer_text.h"

/* One field of struct kontend_figures, folded over all CPUs by @operation. */
#define FOLD(timer, field, operation, start)                                             \
	({                                                                               \
		u64 result = start;                                                      \
		unsigned int cpu;                                                        \
		for_each_possible_cpu(cpu) {                                             \
			u64 share = READ_ONCE(per_cpu_ptr((timer)->shares, cpu)->field); \
			result = operation(result, share);                               \
		}                                                                        \
		result;                                                                  \
	})
#define PLUS(a, b) ((a) + (b))

static u64 count_in(const void *data, unsigned int bucket)
{
	const struct kontend_timer *timer = data;

	return FOLD(timer, buckets[bucket], PLUS, 0);
}

/* Widen the extremes. Migrating meanwhile is harmless, as only those over all CPUs are shown. */
static void widen(struct kontend_figures __percpu *shares, u64 min_ns, u64 max_ns)
{
	u64 old;

	do {
		old = this_cpu_read(shares->min_ns);
	} while (min_ns < old && this_cpu_cmpxchg(shares->min_ns, old, min_ns) != old);
	do {
		old = this_cpu_read(shares->max_ns);
	} while (max_ns > old && this_cpu_cmpxchg(shares->max_ns, old, max_ns) != old);
}

static __always_inline bool is_extreme(struct kontend_figures __percpu *shares, u64 ns)
{
	return ns < this_cpu_read(shares->min_ns) || ns > this_cpu_read(shares->max_ns);
}

static __always_inline void count(struct kontend_figures __percpu *shares, u64 ns)
{
	this_cpu_add(shares->total_ns, ns);
	this_cpu_inc(shares->buckets[kontend_bucket(ns)]);
}

void kontend_timer_add(struct kontend_timer *timer, u64 ns)
{
	if (unlikely(!timer))
		return;
	/* The extremes come first, so that a reader who counts this measurement sees them too. */
	if (unlikely(is_extreme(timer->shares, ns)))
		widen(timer->shares, ns, ns);
	count(timer->shares, ns);
}
EXPORT_SYMBOL_GPL(kontend_timer_add);

u64 kontend_time_ns(void)
{
	return ktime_get_mono_fast_ns();
}
EXPORT_SYMBOL_GPL(kontend_time_ns);

u64 __kontend_ticks(void)
{
	return kontend_clock_read();
}
EXPORT_SYMBOL_GPL(__kontend_ticks);

static noinline u64 end_at(struct kontend_timer *timer, s64 ticks, u64 now)
{
	__kontend_timer_add(timer, ticks);
	return now;
}

static noinline u64 end_now(struct kontend_timer *timer, u64 begin_ticks)
{
	u64 now = kontend_clock_read();

	return end_at(timer, now - begin_ticks, now);
}

/* Every rare case is a tail call, so that the usual case saves no registers. */
u64 __kontend_timer_end(struct kontend_timer *timer, u64 begin_ticks)
{
#ifdef CONFIG_X86
	if (static_branch_likely(&kontend_clock_cycles)) {
		u64 now = rdtsc(), ticks = now - begin_ticks;
		u64 ns = ticks * kontend_clock_mult >> KONTEND_CLOCK_SHIFT;

		if (unlikely(ticks > S32_MAX || is_extreme(timer->shares, ns)))
			return end_at(timer, ticks, now);
		count(timer->shares, ns);
		return now;
	}
#endif
	return end_now(timer, begin_ticks);
}
EXPORT_SYMBOL_GPL(__kontend_timer_end);

void __kontend_timer_add(struct kontend_timer *timer, s64 ticks)
{
	kontend_timer_add(timer, kontend_clock_to_ns(max_t(s64, ticks, 0)));
}
EXPORT_SYMBOL_GPL(__kontend_timer_add);

u64 kontend_timer_end(struct kontend_timer *timer, u64 begin_ns)
{
	u64 now_ns = kontend_time_ns();

	kontend_timer_add(timer, kontend_clock_sub(now_ns, begin_ns));
	return now_ns;
}
EXPORT_SYMBOL_GPL(kontend_timer_end);

void kontend_timer_merge(struct kontend_timer *into, struct kontend_timer *from)
{
	unsigned int bucket;

	if (!into || !from)
		return;
	widen(into->shares, FOLD(from, min_ns, min, U64_MAX), FOLD(from, max_ns, max, 0));
	this_cpu_add(into->shares->total_ns, FOLD(from, total_ns, PLUS, 0));
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		this_cpu_add(into->shares->buckets[bucket], count_in(from, bucket));
}
EXPORT_SYMBOL_GPL(kontend_timer_merge);

void kontend_timer_sum(const struct kontend_timer *timer, struct kontend_figures *sum)
{
	unsigned int bucket;

	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		sum->buckets[bucket] = count_in(timer, bucket);
	sum->total_ns = FOLD(timer, total_ns, PLUS, 0);
	sum->min_ns = FOLD(timer, min_ns, min, U64_MAX);
	sum->max_ns = FOLD(timer, max_ns, max, 0);
}

/* Sum all but the percentiles, without a struct kontend_figures: an interrupt's stack is small. */
static struct kontend_timer_summary summarize(const struct kontend_timer *timer)
{
	struct kontend_timer_summary summary = { .size = sizeof(summary) };
	unsigned int bucket;

	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		summary.count += count_in(timer, bucket);
	if (summary.count) {
		summary.total_ns = FOLD(timer, total_ns, PLUS, 0);
		summary.min_ns = FOLD(timer, min_ns, min, U64_MAX);
		summary.max_ns = FOLD(timer, max_ns, max, 0);
	}
	return summary;
}

static u64 percentile(const struct kontend_timer *timer,
		      const struct kontend_timer_summary *summary, unsigned int percent)
{
	const struct kontend_histogram histogram = {
		.count_in = count_in,
		.counts = timer,
		.end = KONTEND_NR_BUCKETS,
		.min_ns = summary->min_ns,
		.max_ns = summary->max_ns,
	};

	return kontend_percentile(&histogram, percent);
}

int kontend_timer_read(struct kontend_timer *timer, struct kontend_timer_summary *summary)
{
	if (!timer || summary->size < offsetofend(struct kontend_timer_summary, p99_ns))
		return -EINVAL;
	*summary = summarize(timer);
	summary->p50_ns = percentile(timer, summary, 50);
	summary->p90_ns = percentile(timer, summary, 90);
	summary->p99_ns = percentile(timer, summary, 99);
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_timer_read);

/* The summary is one message, so that no other comes between its lines. */
static void print(const struct kontend_timer *timer)
{
	struct kontend_timer_summary summary = summarize(timer);

	pr_info("%s: %s\n%s", kontend_name_text(timer->name) ?: "",
		kontend_name_text(timer->description) ?: "",
		kontend_timer_text(summary.count, summary.total_ns, summary.min_ns, summary.max_ns)
			.text);
}

static void print_late(struct irq_work *work)
{
	print(container_of(work, struct kontend_timer, print_work));
}

void kontend_timer_print(struct kontend_timer *timer)
{
	if (!timer)
		return;
	/* The caller may hold a lock that the console needs, such as a run queue's. */
	if (irqs_disabled() || in_nmi())
		irq_work_queue(&timer->print_work);
	else
		print(timer);
}
EXPORT_SYMBOL_GPL(kontend_timer_print);

int kontend_timer_init(struct kontend_timer *timer)
{
	unsigned int cpu;

	/* Take whole cache lines, so that other CPUs' writes do not share them. */
	timer->shares =
		__alloc_percpu(ALIGN(sizeof(*timer->shares), SMP_CACHE_BYTES), SMP_CACHE_BYTES);
	if (!timer->shares)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(timer->shares, cpu)->min_ns = U64_MAX;
	init_irq_work(&timer->print_work, print_late);
	return 0;
}

/* Wait for a deferred print. Test first: with PREEMPT_RT each sync takes a grace period. */
void kontend_timer_flush(struct kontend_timer *timer)
{
	if (irq_work_is_busy(&timer->print_work))
		irq_work_sync(&timer->print_work);
}

/* Call it once nobody measures. The structure itself must last another grace period. */
void kontend_timer_destroy(struct kontend_timer *timer)
{
	kontend_timer_flush(timer);
	free_percpu(timer->shares);
}
