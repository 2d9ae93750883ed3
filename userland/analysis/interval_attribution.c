// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/interval_attribution.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/interval_match.h"
#include "capture/lock_types.h"
#include "capture/scale.h"
#include "util/alloc.h"

/* Held waits are attributed each time that this many waits and intervals have come. */
#define BATCH (1U << 17)
/* This many of the latest are kept whole, since a wait's interval may still be on its way. */
#define RECENT (1U << 15)
/* Older waits are merged into this many runs, but each site keeps at least one on each CPU. */
#define MAX_RUNS (1U << 15)
/* See attribution_spare_events(). */
#define SOME_EVENTS (1U << 14)

/* The losses in one thread's ring. Thread id 0 stands for the kernel's rings. */
struct thread_losses {
	uint64_t until_ns; /* of the latest loss, which may have taken intervals */
	bool uses_kernel_rings;
};

struct attribution {
	struct capture_sink sink;
	const struct capture *capture;
	struct interval_split *split;
	uint64_t arrivals;
	uint64_t batch_start; /* @arrivals when the held waits were last attributed */
	uint64_t latest_ns; /* the end of the last wait */
	bool spares_events;
	uint32_t nr_events; /* that it has taken while it does */
	struct held *held;
	size_t nr_held;
	size_t held_capacity;
	struct interval *intervals;
	size_t nr_intervals;
	size_t intervals_capacity;
	struct intern losses; /* struct thread_losses by thread */
	struct intern starts; /* of the measurement, by node */
};

static struct attribution *attribution_of(struct capture_sink *sink)
{
	return container_of(sink, struct attribution, sink);
}

static uint64_t thread_of(const struct attribution *attribution, uint32_t node, uint32_t task)
{
	return (uint64_t)node << 32 | capture_task(attribution->capture, task)->tid;
}

static bool is_recent(const struct attribution *attribution, const struct span *span)
{
	return attribution->arrivals - span->arrival < RECENT;
}

/* Waits can be in one run only if this gives 0. */
static int by_kind(const struct held *a, const struct held *b)
{
	int order = ORDER(a->site, b->site) ?: ORDER(a->cpu, b->cpu);

	for (enum role role = 0; role < NR_ROLES && !order; role++)
		order = ORDER(a->sides[role].attributed, b->sides[role].attributed) ?:
				ORDER(a->sides[role].interval, b->sides[role].interval);
	return order;
}

static int by_site(const void *left, const void *right)
{
	return by_kind(left, right) ?: span_order(left, right);
}

static void attribute_held(struct attribution *attribution)
{
	const struct interval_batch batch = { attribution->held, attribution->nr_held,
					      attribution->intervals, attribution->nr_intervals,
					      attribution->batch_start };

	interval_match(&batch);
}

/* When the measurement of @node began; 0 until its first period has come. */
static uint64_t start_of(const struct attribution *attribution, uint32_t node)
{
	const uint64_t *start_ns = intern_find(&attribution->starts, &node, sizeof(node));

	return start_ns ? *start_ns : 0;
}

/* A wait gives only its time inside the measurement, and an unfinished one no count. */
static void add_single(const struct attribution *attribution, struct stats *stats,
		       const struct held *held)
{
	uint64_t start_ns = start_of(attribution, held->span.thread >> 32);
	uint64_t ns = MIN(held->wait_ns, held->end_ns - MIN(start_ns, held->end_ns));
	uint64_t spin_ns = ns ? share_of(held->spin_ns, (double)ns / held->wait_ns) : 0;
	const struct capture_wait wait = { .wait_ns = held->wait_ns, .result = held->failed };
	uint64_t counted_ns = held->unfinished ? 0 : held->wait_ns;

	if (!held->unfinished)
		stats_add_wait(stats, &wait);
	stats->wait_ns += ns - counted_ns;
	stats->spin_ns += MIN(spin_ns, ns);
	stats->outside_ns += counted_ns - ns;
}

/* Move the waits of @held into @stats. */
static void move_waits(const struct attribution *attribution, struct stats *stats,
		       struct held *held)
{
	if (!held->run) {
		add_single(attribution, stats, held);
		return;
	}
	stats_merge(stats, held->run);
	stats_clear(held->run);
	free(held->run);
}

static void release(struct attribution *attribution, struct held *held)
{
	const struct intervals intervals = { held->sides[WAITER].interval,
					     held->sides[HOLDER].interval };

	move_waits(attribution,
		   interval_split_stats(attribution->split, held->site, held->cpu, intervals),
		   held);
}

static uint64_t weight(const struct held *held)
{
	return held->run ? held->run->count : 1;
}

static void add_to_run(const struct attribution *attribution, struct held *run, struct held *held)
{
	if (!run->run) {
		struct stats *stats = xcalloc(1, sizeof(*stats));

		move_waits(attribution, stats, run);
		run->run = stats;
		run->wait_ns = 0;
	}
	move_waits(attribution, run->run, held);
	run->span.end_ns = MAX(run->span.end_ns, held->span.end_ns);
}

/* How many of the @count entries at @held can be in a run with the first. */
static size_t count_alike(const struct held *held, size_t count)
{
	size_t alike = 1;

	while (alike < count && !by_kind(&held[alike], held))
		alike++;
	return alike;
}

/* The most runs that a site may have on a CPU. Only the busiest sites lose detail. */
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
static size_t merge_runs(const struct attribution *attribution, struct held *held, size_t count)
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
				add_to_run(attribution, &held[kept - 1], &held[i + j]);
			else
				held[kept++] = held[i + j];
		}
	}
	return kept;
}

/* No inner interval of an old wait is still on its way. Returns true if it needs no more. */
static bool make_final(struct held *held)
{
	for (enum role role = 0; role < NR_ROLES; role++)
		held->sides[role].is_final |= held->sides[role].attributed;
	return held->sides[WAITER].is_final && held->sides[HOLDER].is_final;
}

/* A holder's interval can be over, and still fill half of a wait that is yet to end. */
static bool may_fill_half(const struct attribution *attribution, const struct span *span)
{
	return 2 * span->end_ns - span->start_ns >= attribution->latest_ns;
}

static void forget_old(struct attribution *attribution)
{
	struct held *recent = xcalloc(RECENT, sizeof(*recent));
	size_t nr_recent = 0, nr_old = 0, kept = 0;

	for (size_t i = 0; i < attribution->nr_held; i++) {
		struct held *held = &attribution->held[i];

		if (is_recent(attribution, &held->span))
			recent[nr_recent++] = *held;
		else if (make_final(held))
			release(attribution, held);
		else
			attribution->held[kept++] = *held;
	}
	attribution->nr_held = kept > MAX_RUNS ? merge_runs(attribution, attribution->held, kept) :
						 kept;
	for (size_t i = 0; i < nr_recent; i++)
		attribution->held[attribution->nr_held++] = recent[i];
	free(recent);

	kept = 0;
	for (size_t i = 0; i < attribution->nr_intervals; i++) {
		const struct span *span = &attribution->intervals[i].span;

		if (is_recent(attribution, span) ||
		    (may_fill_half(attribution, span) && nr_old++ < RECENT))
			attribution->intervals[kept++] = attribution->intervals[i];
	}
	attribution->nr_intervals = kept;
}

static uint64_t next_arrival(struct attribution *attribution)
{
	if (attribution->arrivals - attribution->batch_start >= BATCH) {
		attribute_held(attribution);
		forget_old(attribution);
		attribution->batch_start = attribution->arrivals;
	}
	return ++attribution->arrivals;
}

static void hold(struct attribution *attribution, const struct capture_wait *wait, bool unfinished)
{
	const struct capture_site *site = capture_site(attribution->capture, wait->site);
	uint64_t middle_ns =
		wait->time_ns - MIN((wait->wait_ns + wait->nested_ns) / 2, wait->time_ns);
	struct held held = {
		.span = { thread_of(attribution, site->node, site->waiter), middle_ns, middle_ns,
			  0 },
		.sides[WAITER].thread = thread_of(attribution, site->node, site->waiter),
		.sides[HOLDER].thread =
			thread_of(attribution, site->node, site_holder_thread(site)),
		.site = wait->site,
		.cpu = wait->cpu,
		.failed = wait->result,
		.unfinished = unfinished,
		.end_ns = wait->time_ns,
		.wait_ns = wait->wait_ns,
		.spin_ns = wait->spin_ns,
	};

	attribution->latest_ns = wait->time_ns;
	for (enum role role = 0; role < NR_ROLES; role++)
		held.sides[role].is_final = !(uint32_t)held.sides[role].thread;
	if (make_final(&held)) {
		release(attribution, &held);
		return;
	}
	held.span.arrival = next_arrival(attribution);
	attribution->held = xgrow(attribution->held, &attribution->held_capacity,
				  attribution->nr_held + 1, sizeof(held));
	attribution->held[attribution->nr_held++] = held;
}

static int hold_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct attribution *attribution = attribution_of(sink);

	if (attribution->spares_events && attribution->nr_events++ >= SOME_EVENTS)
		sink->wait = NULL;
	hold(attribution, wait, false);
	return 0;
}

void attribution_add_unfinished(struct attribution *attribution,
				const struct capture_waiter *waiter)
{
	const struct capture_site *site = capture_site(attribution->capture, waiter->site);
	uint64_t start_ns = MIN(start_of(attribution, site->node), waiter->time_ns);
	struct capture_wait wait = {
		.site = waiter->site,
		.cpu = waiter->cpu,
		.time_ns = waiter->time_ns,
		.wait_ns = MIN(waiter->elapsed_ns, waiter->time_ns - start_ns),
	};

	wait.spin_ns = lock_type_in(site->type, KONTEND_SPINNING_TYPES) ? wait.wait_ns : 0;
	hold(attribution, &wait, true);
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	bool added;
	uint64_t *start_ns = intern_get(&attribution_of(sink)->starts, &period->node,
					sizeof(period->node), &added);

	if (added)
		*start_ns = period->start_ns;
	return sink_period(sink->next, period);
}

static struct thread_losses *losses_of(struct attribution *attribution, uint64_t thread)
{
	return intern_get(&attribution->losses, &thread, sizeof(thread), NULL);
}

static void hold_interval(struct attribution *attribution,
			  const struct capture_annotation *annotation)
{
	const struct interval interval = {
		.span = { thread_of(attribution, annotation->node, annotation->task),
			  annotation->interval.start_ns, annotation->interval.end_ns,
			  next_arrival(attribution) },
		.name = annotation->name,
	};

	attribution->spares_events = false;
	attribution->sink.wait = hold_wait;
	attribution->intervals = xgrow(attribution->intervals, &attribution->intervals_capacity,
				       attribution->nr_intervals + 1, sizeof(interval));
	attribution->intervals[attribution->nr_intervals++] = interval;
	if (annotation->flags & ANNOTATION_FROM_KERNEL)
		losses_of(attribution, interval.span.thread)->uses_kernel_rings = true;
}

static int take_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	if (annotation->kind == ANNOTATION_INTERVAL)
		hold_interval(attribution_of(sink), annotation);
	return sink_annotation(sink->next, annotation);
}

static int take_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct attribution *attribution = attribution_of(sink);
	struct thread_losses *losses =
		losses_of(attribution, thread_of(attribution, loss->node, loss->task));

	losses->until_ns = MAX(losses->until_ns, loss->time_ns);
	return sink_loss(sink->next, loss);
}

static bool may_have_lost_interval(struct attribution *attribution, uint64_t thread,
				   uint64_t time_ns)
{
	const struct thread_losses *own = losses_of(attribution, thread);

	return time_ns < own->until_ns ||
	       (own->uses_kernel_rings &&
		time_ns < losses_of(attribution, thread >> 32 << 32)->until_ns);
}

struct attribution *attribution_new(const struct capture *capture, struct interval_split *split,
				    struct capture_sink *next)
{
	struct attribution *attribution = xcalloc(1, sizeof(*attribution));

	attribution->sink = (struct capture_sink){
		.next = next,
		.wait = hold_wait,
		.loss = take_loss,
		.period = take_period,
		.annotation = take_annotation,
	};
	attribution->capture = capture;
	attribution->split = split;
	attribution->losses.value_size = sizeof(struct thread_losses);
	attribution->starts.value_size = sizeof(uint64_t);
	return attribution;
}

void attribution_spare_events(struct attribution *attribution)
{
	attribution->spares_events = true;
}

struct capture_sink *attribution_sink(struct attribution *attribution)
{
	return &attribution->sink;
}

void attribution_move(struct attribution *attribution, const struct row_moves *moves)
{
	size_t kept = 0;

	attribute_held(attribution);
	for (size_t i = 0; i < attribution->nr_held; i++) {
		struct held *held = &attribution->held[i];
		uint32_t site = held->site, cpu = held->cpu;

		if (row_moves_apply(moves, &site, &cpu) && site == held->site) {
			held->cpu = cpu;
			attribution->held[kept++] = *held;
			continue;
		}
		for (struct side *side = held->sides; side < held->sides + NR_ROLES; side++) {
			if (!side->attributed && !side->is_final)
				side->interval = CAPTURE_INTERVAL_UNKNOWN;
		}
		release(attribution, held);
	}
	attribution->nr_held = kept;
	interval_split_move(attribution->split, moves);
}

void attribution_finish(struct attribution *attribution)
{
	attribute_held(attribution);
	for (size_t i = 0; i < attribution->nr_held; i++) {
		struct held *held = &attribution->held[i];

		for (struct side *side = held->sides; side < held->sides + NR_ROLES; side++) {
			if (!side->attributed && !side->is_final &&
			    may_have_lost_interval(attribution, side->thread, held->span.start_ns))
				side->interval = CAPTURE_INTERVAL_UNKNOWN;
		}
		release(attribution, held);
	}
	intern_clear(&attribution->losses);
	intern_clear(&attribution->starts);
	free(attribution->intervals);
	free(attribution->held);
	free(attribution);
}
