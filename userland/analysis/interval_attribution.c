// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/interval_attribution.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Waits and intervals are matched after this many more have come. */
#define BATCH (1U << 17)
/* The latest of them stay as they are, since their partners may be on the way. */
#define RECENT (1U << 15)
/* What older waits are merged down to, though each site keeps a run on each CPU. */
#define MAX_RUNS (1U << 15)
/* How far outwards to look for an interval that can hold a wait. */
#define MAX_SEARCH 64

struct span {
	uint64_t thread;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t arrival;
};

struct interval {
	struct span span;
	uint32_t name;
};

/* A wait, or a run of them. Its span is from the first one's middle to the last one's. */
struct held {
	struct span span;
	uint32_t site;
	uint32_t cpu;
	uint32_t interval;
	bool charged;
	bool failed;
	uint64_t interval_start_ns;
	uint64_t interval_end_ns;
	uint64_t wait_ns;
	uint64_t spin_ns;
	struct stats *run; /* NULL for one wait */
};

/* Thread id 0 stands for the kernel's rings. */
struct thread_losses {
	uint64_t until_ns; /* of the latest loss, which may have taken intervals */
	bool uses_kernel_rings;
};

struct charge {
	struct capture_sink sink;
	const struct capture *capture;
	struct shares *shares;
	uint64_t arrivals;
	uint64_t matched; /* the arrivals at the last match */
	struct held *held;
	size_t nr_held;
	size_t held_capacity;
	struct interval *intervals;
	size_t nr_intervals;
	size_t intervals_capacity;
	struct intern losses; /* struct thread_losses by thread */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static struct charge *charge_of(struct capture_sink *sink)
{
	return container_of(sink, struct charge, sink);
}

static uint64_t thread_of(const struct charge *charge, uint32_t node, uint32_t task)
{
	return (uint64_t)node << 32 | capture_task(charge->capture, task)->tid;
}

static bool is_recent(const struct charge *charge, const struct span *span)
{
	return charge->arrivals - span->arrival < RECENT;
}

/* Outer before inner. Of two that are alike, the inner one is reported first. */
static int by_time(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return ORDER(a->thread, b->thread)	       ?:
		       ORDER(a->start_ns, b->start_ns) ?:
		       ORDER(b->end_ns, a->end_ns)     ?:
							 ORDER(b->arrival, a->arrival);
}

static int by_site(const void *left, const void *right)
{
	const struct held *a = left, *b = right;

	return ORDER(a->site, b->site) ?: ORDER(a->cpu, b->cpu) ?: by_time(left, right);
}

static void offer(struct held *held, const struct interval *interval)
{
	const struct span *span = &interval->span;

	if (held->charged && (ORDER(span->start_ns, held->interval_start_ns) ?:
				      ORDER(held->interval_end_ns, span->end_ns)) <= 0)
		return;
	held->charged = true;
	held->interval = span->end_ns < held->span.end_ns ? CAPTURE_INTERVAL_UNKNOWN :
							    interval->name;
	held->interval_start_ns = span->start_ns;
	held->interval_end_ns = span->end_ns;
}

/* @open are the intervals that began by the time of @held, in that order. */
static void offer_innermost(struct held *held, const struct interval **open, size_t depth)
{
	for (size_t i = 1; i <= MIN(depth, MAX_SEARCH); i++) {
		const struct span *span = &open[depth - i]->span;

		/* A short one, such as a signal handler's, is inside the wait and not around it. */
		if (span->end_ns >= held->span.start_ns &&
		    span->end_ns - span->start_ns >= held->wait_ns / 2) {
			offer(held, open[depth - i]);
			return;
		}
	}
}

/* Match either the runs or the single waits with @count intervals. Both are sorted by time. */
static void sweep(struct charge *charge, bool runs, const struct interval **intervals, size_t count)
{
	const struct interval **open = xcalloc(count, sizeof(void *));
	size_t depth = 0, next = 0;

	for (size_t i = 0; i < charge->nr_held; i++) {
		struct held *held = &charge->held[i];
		const struct span *span = &held->span;

		if (!!held->run != runs)
			continue;
		if (depth && open[0]->span.thread != span->thread)
			depth = 0;
		while (next < count && intervals[next]->span.thread < span->thread)
			next++;
		while (next < count && intervals[next]->span.thread == span->thread &&
		       intervals[next]->span.start_ns <= span->start_ns)
			open[depth++] = intervals[next++];
		while (depth && open[depth - 1]->span.end_ns < span->start_ns)
			depth--;
		offer_innermost(held, open, depth);
		if (next < count && intervals[next]->span.thread == span->thread &&
		    intervals[next]->span.start_ns <= span->end_ns) {
			held->charged = true;
			held->interval = CAPTURE_INTERVAL_UNKNOWN;
		}
	}
	free(open);
}

static void match(struct charge *charge)
{
	const struct interval **chosen;
	size_t count = 0;

	if (!charge->nr_held || !charge->nr_intervals)
		return;
	qsort(charge->held, charge->nr_held, sizeof(*charge->held), by_time);
	qsort(charge->intervals, charge->nr_intervals, sizeof(*charge->intervals), by_time);
	chosen = xcalloc(charge->nr_intervals, sizeof(void *));
	for (size_t i = 0; i < charge->nr_intervals; i++)
		chosen[i] = &charge->intervals[i];
	sweep(charge, false, chosen, charge->nr_intervals);

	/* A run has gaps for the intervals that were known when it was made. */
	for (size_t i = 0; i < charge->nr_intervals; i++) {
		if (charge->intervals[i].span.arrival > charge->matched)
			chosen[count++] = &charge->intervals[i];
	}
	sweep(charge, true, chosen, count);
	free(chosen);
}

/* Move the waits of @held into @stats. */
static void pour(struct stats *stats, struct held *held)
{
	const struct capture_wait wait = { .wait_ns = held->wait_ns,
					   .spin_ns = held->spin_ns,
					   .result = held->failed };

	if (!held->run) {
		stats_add_wait(stats, &wait);
		return;
	}
	stats_merge(stats, held->run);
	stats_clear(held->run);
	free(held->run);
}

static void release(struct charge *charge, struct held *held)
{
	pour(shares_find(charge->shares, held->site, held->cpu, held->interval), held);
}

static uint64_t weight(const struct held *held)
{
	return held->run ? held->run->count : 1;
}

static void absorb(struct held *run, struct held *held)
{
	if (!run->run) {
		struct stats *stats = xcalloc(1, sizeof(*stats));

		pour(stats, run);
		run->run = stats;
		run->wait_ns = 0;
	}
	pour(run->run, held);
	run->span.end_ns = MAX(run->span.end_ns, held->span.end_ns);
}

/* How many of the @count entries at @held have the site and CPU of the first. */
static size_t count_alike(const struct held *held, size_t count)
{
	size_t alike = 1;

	while (alike < count && held[alike].site == held->site && held[alike].cpu == held->cpu)
		alike++;
	return alike;
}

/* The most runs that a site may have on a CPU. Only the busiest lose detail. */
static size_t find_quota(const struct held *held, size_t count)
{
	size_t quota;

	for (quota = MAX_RUNS; quota > 1; quota /= 2) {
		size_t total = 0;

		for (size_t i = 0, alike; i < count; i += alike) {
			alike = count_alike(held + i, count - i);
			total += MIN(alike, quota);
		}
		if (total <= MAX_RUNS)
			break;
	}
	return quota;
}

/* Merge @count entries, in place, into runs of about equal weight. Returns how many are left. */
static size_t merge_runs(struct held *held, size_t count)
{
	size_t quota, kept = 0;

	qsort(held, count, sizeof(*held), by_site);
	quota = find_quota(held, count);
	for (size_t i = 0, alike; i < count; i += alike) {
		uint64_t total = 0;

		alike = count_alike(held + i, count - i);
		for (size_t j = 0; alike > quota && j < alike; j++)
			total += weight(&held[i + j]);
		for (size_t j = 0; j < alike; j++) {
			if (j &&
			    weight(&held[kept - 1]) + weight(&held[i + j]) <= 2 * total / quota)
				absorb(&held[kept - 1], &held[i + j]);
			else
				held[kept++] = held[i + j];
		}
	}
	return kept;
}

static void forget_old(struct charge *charge)
{
	struct held *recent = xcalloc(RECENT, sizeof(*recent));
	size_t nr_recent = 0, kept = 0;

	for (size_t i = 0; i < charge->nr_held; i++) {
		struct held *held = &charge->held[i];

		if (is_recent(charge, &held->span))
			recent[nr_recent++] = *held;
		else if (held->charged)
			release(charge, held);
		else
			charge->held[kept++] = *held;
	}
	charge->nr_held = kept > MAX_RUNS ? merge_runs(charge->held, kept) : kept;
	for (size_t i = 0; i < nr_recent; i++)
		charge->held[charge->nr_held++] = recent[i];
	free(recent);

	kept = 0;
	for (size_t i = 0; i < charge->nr_intervals; i++) {
		if (is_recent(charge, &charge->intervals[i].span))
			charge->intervals[kept++] = charge->intervals[i];
	}
	charge->nr_intervals = kept;
}

static uint64_t next_arrival(struct charge *charge)
{
	if (charge->arrivals - charge->matched >= BATCH) {
		match(charge);
		forget_old(charge);
		charge->matched = charge->arrivals;
	}
	return ++charge->arrivals;
}

static int hold_event(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct charge *charge = charge_of(sink);
	const struct capture_site *site = capture_site(charge->capture, wait->site);
	uint64_t middle_ns =
		wait->time_ns - MIN((wait->wait_ns + wait->nested_ns) / 2, wait->time_ns);
	struct held held = {
		.span = { thread_of(charge, site->node, site->waiter), middle_ns, middle_ns, 0 },
		.site = wait->site,
		.cpu = wait->cpu,
		.failed = wait->result,
		.wait_ns = wait->wait_ns,
		.spin_ns = wait->spin_ns,
	};

	if (!(uint32_t)held.span.thread) {
		release(charge, &held);
		return 0;
	}
	held.span.arrival = next_arrival(charge);
	charge->held =
		xgrow(charge->held, &charge->held_capacity, charge->nr_held + 1, sizeof(held));
	charge->held[charge->nr_held++] = held;
	return 0;
}

static struct thread_losses *losses_of(struct charge *charge, uint64_t thread)
{
	return intern_get(&charge->losses, &thread, sizeof(thread), NULL);
}

static void hold_interval(struct charge *charge, const struct capture_annotation *annotation)
{
	const struct interval interval = {
		.span = { thread_of(charge, annotation->node, annotation->task),
			  annotation->interval.start_ns, annotation->interval.end_ns,
			  next_arrival(charge) },
		.name = annotation->name,
	};

	charge->intervals = xgrow(charge->intervals, &charge->intervals_capacity,
				  charge->nr_intervals + 1, sizeof(interval));
	charge->intervals[charge->nr_intervals++] = interval;
	if (annotation->flags & ANNOTATION_FROM_KERNEL)
		losses_of(charge, interval.span.thread)->uses_kernel_rings = true;
}

static int take_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	if (annotation->kind == ANNOTATION_INTERVAL)
		hold_interval(charge_of(sink), annotation);
	return sink_annotation(sink->next, annotation);
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct charge *charge = charge_of(sink);
	struct thread_losses *losses = losses_of(charge, thread_of(charge, loss->node, loss->task));

	losses->until_ns = MAX(losses->until_ns, loss->time_ns);
	return sink_loss(sink->next, loss);
}

static bool may_have_lost_interval(struct charge *charge, const struct span *span)
{
	const struct thread_losses *own = losses_of(charge, span->thread);

	return span->start_ns < own->until_ns ||
	       (own->uses_kernel_rings &&
		span->start_ns < losses_of(charge, span->thread >> 32 << 32)->until_ns);
}

struct charge *charge_new(const struct capture *capture, struct shares *shares,
			  struct capture_sink *next)
{
	struct charge *charge = xcalloc(1, sizeof(*charge));

	charge->sink = (struct capture_sink){
		.next = next,
		.wait = hold_event,
		.loss = take_loss,
		.annotation = take_annotation,
	};
	charge->capture = capture;
	charge->shares = shares;
	charge->losses.value_size = sizeof(struct thread_losses);
	return charge;
}

struct capture_sink *charge_sink(struct charge *charge)
{
	return &charge->sink;
}

void charge_finish(struct charge *charge)
{
	match(charge);
	for (size_t i = 0; i < charge->nr_held; i++) {
		struct held *held = &charge->held[i];

		if (!held->charged && may_have_lost_interval(charge, &held->span))
			held->interval = CAPTURE_INTERVAL_UNKNOWN;
		release(charge, held);
	}
	intern_clear(&charge->losses);
	free(charge->intervals);
	free(charge->held);
	free(charge);
}
