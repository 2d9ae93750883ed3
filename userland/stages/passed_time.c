// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/passed_time.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/lock_types.h"
#include "capture/scale.h"
#include "stages/held_period.h"
#include "stages/open_wait.h"
#include "stages/row_match.h"
#include "util/alloc.h"

#define MANY_EVENTS (1U << 16)
/* A thread has one wait across a period's start, so only a damaged stream has more than this. */
#define MAX_CROSSING (1U << 18)
/* Of one row's waits that nothing showed to be open, no more than this many are moved. */
#define MAX_OVERLONG 256
/* A waiter's age includes nested waits, so its row may be shorter by one part in this many. */
#define LENGTH_SLACK 16

struct passed_time {
	struct held_period held;
	const struct capture *capture;
	uint32_t generation;
	bool has_started;
	uint32_t node;
	int64_t start_ns; /* of the measurement */

	struct intern open; /* struct open_wait: those of the last list */
	struct intern listed; /* the same, of the period at hand */
	struct row_match match;

	/* The events of waits that may have begun before the period at hand. */
	struct capture_wait *crossing;
	size_t nr_crossing;
	size_t crossing_capacity;
	uint64_t crossing_ns; /* the period starts no later than this */
	uint64_t nr_events;
};

static struct passed_time *stage_of(struct capture_sink *sink)
{
	return container_of(sink, struct passed_time, held.sink);
}

static int64_t period_start(const struct passed_time *stage)
{
	return stage->held.period.start_ns;
}

static int64_t period_end(const struct passed_time *stage)
{
	return stage->held.period.end_ns;
}

static uint64_t time_between(int64_t from_ns, int64_t to_ns)
{
	return to_ns > from_ns ? (uint64_t)to_ns - from_ns : 0;
}

/* Until it ends, nothing tells how much of a wait for a sleeping lock is spent spinning. */
static uint64_t assumed_spin(const struct open_wait *wait, uint64_t ns)
{
	return lock_type_in(wait->key.type, KONTEND_SPINNING_TYPES) ? ns : 0;
}

static void amend(struct passed_time *stage, uint32_t site, uint32_t cpu,
		  struct row_amendment amendment)
{
	const struct capture_row row = { .site = site, .cpu = cpu, .amendment = amendment };

	if (site && amendment.wait_ns)
		sink_row(&stage->held.sink, &row);
}

/* Charge the wait's site with its time from @from_ns to @to_ns, or take that back. */
static void amend_charge(struct passed_time *stage, const struct open_wait *wait, int64_t from_ns,
			 int64_t to_ns, bool takes_back)
{
	uint64_t ns = time_between(from_ns, to_ns);

	amend(stage, wait->site, wait->cpu,
	      (struct row_amendment){ from_ns, to_ns, ns, assumed_spin(wait, ns), takes_back });
}

static void take_back(struct passed_time *stage, const struct open_wait *wait)
{
	amend_charge(stage, wait, wait->charged_from_ns, wait->charged_to_ns, true);
}

/* Charge a wait that is still open with all that it has not been charged. */
static void charge(struct passed_time *stage, struct open_wait *wait)
{
	/* The module's waits are listed a little before the end, and dead threads' long before. */
	int64_t to_ns = wait->is_from_module ? period_end(stage) :
					       MIN(period_end(stage), wait->seen_ns);
	int64_t from_ns = MAX(wait->charged_to_ns, period_start(stage));
	uint64_t ns = time_between(from_ns, to_ns);
	const struct capture_row row = {
		.site = wait->site,
		.cpu = wait->cpu,
		.stats = { .wait_ns = ns, .spin_ns = assumed_spin(wait, ns), .outside_ns = -ns },
		.amendment = { .from_ns = from_ns, .to_ns = to_ns },
	};

	amend_charge(stage, wait, wait->charged_to_ns, MIN(from_ns, to_ns), false);
	if (ns)
		sink_row(&stage->held.sink, &row);
	wait->charged_to_ns = MAX(wait->charged_to_ns, to_ns);
}

/* Take @ns out of @stats, spinning as @like does where that is possible. Returns the spinning. */
static uint64_t take_time(struct stats *stats, uint64_t ns, const struct stats *like)
{
	uint64_t spin_ns = like->wait_ns ? share_of(ns, (double)like->spin_ns / like->wait_ns) : 0;
	uint64_t blocked_ns =
		MIN(ns - MIN(spin_ns, stats->spin_ns), stats->wait_ns - stats->spin_ns);

	stats->wait_ns -= ns;
	stats->spin_ns -= ns - blocked_ns;
	stats->outside_ns += ns;
	return ns - blocked_ns;
}

/*
 * @row counts @wait, which is as long as @whole at most. Move its time before the period to where
 * it passed. That may move the rows in memory.
 */
static void settle(struct passed_time *stage, struct open_wait *wait, struct capture_row *row,
		   const struct stats *whole)
{
	uint64_t before_ns = time_between(wait->start_ns, period_start(stage));
	uint64_t ns = MIN(before_ns, MIN(whole->wait_ns, row->stats.wait_ns));
	uint64_t inside_ns = ns - MIN(ns, time_between(wait->start_ns, wait->charged_from_ns));
	uint64_t spin_ns = take_time(&row->stats, ns, whole);
	const struct row_amendment inside = {
		.from_ns = wait->charged_from_ns,
		.to_ns = period_start(stage),
		.wait_ns = inside_ns,
		.spin_ns = ns ? share_of(inside_ns, (double)spin_ns / ns) : 0,
	};

	amend(stage, row->site, row->cpu, inside);
	take_back(stage, wait);
	wait->is_settled = true;
}

/* @whole is the wait's event, or NULL. */
static bool settle_with_row(struct passed_time *stage, struct open_wait *wait,
			    const struct sought_wait *sought, const struct stats *whole)
{
	struct capture_row *rows = stage->held.rows;
	size_t index = row_match_find(&stage->match, rows, sought);

	if (index == NO_ROW)
		return false;
	row_match_claim(&stage->match, rows, index, sought);
	settle(stage, wait, &rows[index], whole ?: &rows[index].stats);
	return true;
}

/* The time before the period keeps its lock's name, even if the wait's row was dropped. */
static bool settle_with_dropped(struct passed_time *stage, struct open_wait *wait,
				const struct sought_wait *sought, const struct stats *whole)
{
	struct capture_period *period = &stage->held.period;
	const struct stats assumed = {
		.wait_ns = sought->max_ns,
		.spin_ns = assumed_spin(wait, sought->max_ns),
	};
	struct capture_row dropped = {
		.site = sought->site,
		.cpu = sought->cpu,
		.stats = { .wait_ns = period->dropped_wait_ns, .spin_ns = period->dropped_spin_ns },
	};

	if (!period->dropped_count || period->dropped_wait_ns < sought->min_ns)
		return false;
	settle(stage, wait, &dropped, whole ?: &assumed);
	period->dropped_wait_ns = dropped.stats.wait_ns;
	period->dropped_spin_ns = dropped.stats.spin_ns;
	return true;
}

static void begin_charging(const struct passed_time *stage, struct open_wait *wait)
{
	wait->charged_from_ns = MAX(wait->start_ns, stage->start_ns);
	wait->charged_to_ns = wait->charged_from_ns;
}

static struct open_wait wait_of_event(const struct passed_time *stage,
				      const struct capture_wait *event)
{
	const struct capture_waiter waiter = waiter_at_end(event);
	struct open_wait wait = open_wait_of(stage->capture, &waiter, &stage->held.period);

	begin_charging(stage, &wait);
	return wait;
}

static void settle_event(struct passed_time *stage, const struct capture_wait *event)
{
	struct open_wait wait = wait_of_event(stage, event);
	struct open_wait *known = open_wait_find(&stage->open, &wait);
	struct open_wait *listed = open_wait_find(&stage->listed, &wait);
	const struct stats whole = { .wait_ns = event->wait_ns,
				     .spin_ns = MIN(event->spin_ns, event->wait_ns) };
	const struct sought_wait sought = { wait.key.tid, wait.key.type,  event->site,
					    event->cpu,	  event->wait_ns, event->wait_ns };

	if (wait.start_ns >= period_start(stage) || (known && known->is_settled))
		return;
	/* With no thread to go by, a sleeping wait may be any of those that were listed. */
	if (!wait.key.tid && !assumed_spin(&wait, 1) && stage->open.count)
		return;
	if (known && known->start_ns >= wait.seen_ns)
		known = NULL;
	if (listed && listed->start_ns >= wait.seen_ns)
		listed = NULL;
	known = (known && !known->is_listed ? known : listed) ?: &wait;
	if (!settle_with_row(stage, known, &sought, &whole) && known != listed)
		settle_with_dropped(stage, known, &sought, &whole);
}

/* If @wait has ended, it did so between its last listing and the period's end. */
static struct sought_wait sought_of(const struct passed_time *stage, const struct open_wait *wait)
{
	return (struct sought_wait){
		.tid = wait->key.tid,
		.type = wait->key.type,
		.site = wait->site,
		.cpu = wait->cpu,
		.min_ns = time_between(wait->start_ns, wait->seen_ns),
		.max_ns = time_between(wait->start_ns, period_end(stage)),
	};
}

static void count_as_last_seen(struct passed_time *stage, const struct open_wait *wait)
{
	const struct capture_wait whole = {
		.wait_ns = time_between(wait->start_ns, MAX(wait->seen_ns, wait->charged_to_ns)),
	};
	struct capture_row row = { .site = wait->site, .cpu = wait->cpu };

	stats_add_wait(&row.stats, &whole);
	take_time(&row.stats, whole.wait_ns, &row.stats);
	if (wait->site)
		sink_row(&stage->held.sink, &row);
	stats_clear(&row.stats);
}

static void settle_unlisted(struct passed_time *stage, struct open_wait *wait)
{
	struct sought_wait sought = sought_of(stage, wait);

	sought.min_ns -= sought.min_ns / LENGTH_SLACK;
	sought.max_ns += sought.max_ns / LENGTH_SLACK;
	if (!wait->is_untimed && (settle_with_row(stage, wait, &sought, NULL) ||
				  settle_with_dropped(stage, wait, &sought, NULL)))
		return;
	if ((wait->is_older || wait->is_untimed) && wait->is_from_module) {
		count_as_last_seen(stage, wait);
	} else if (wait->may_be_counted) {
		take_back(stage, wait);
	} else if (!wait->is_overdue &&
		   !intern_find(&stage->listed, &wait->key, sizeof(wait->key))) {
		/* Applications are listed after their rings are read, so the row may yet come. */
		wait->is_overdue = true;
		open_wait_add(&stage->listed, wait);
	}
}

/* The module's rows are read after its waits are listed, so a period may have a wait as both. */
static void settle_listed(struct passed_time *stage, struct open_wait *wait)
{
	struct sought_wait sought = sought_of(stage, wait);
	size_t index;

	wait->may_be_counted = false;
	if (wait->is_untimed || wait->seen_ns >= period_end(stage) || !wait->is_from_module)
		return;
	index = row_match_find(&stage->match, stage->held.rows, &sought);
	if (index == NO_ROW)
		return;
	/* A histogram proves little, unless the wait is too long to have gone unlisted before. */
	wait->may_be_counted = true;
	if (stage->held.rows[index].stats.max_ns <= sought.max_ns ||
	    wait->start_ns < period_start(stage))
		settle_with_row(stage, wait, &sought, NULL);
}

/* Waits that neither a list nor an event showed are taken to have ended with the period. */
static void settle_overlong(struct passed_time *stage, size_t index)
{
	const struct stats stats = stage->held.rows[index].stats;
	uint64_t period_ns = time_between(period_start(stage), period_end(stage));
	unsigned int top = kontend_bucket(stats.max_ns);
	uint64_t left = MAX_OVERLONG;

	for (unsigned int bucket = kontend_bucket(period_ns); bucket <= top; bucket++) {
		uint64_t count =
			row_match_unclaimed(&stage->match, stage->held.rows, index, bucket);
		bool has_longest =
			bucket == top &&
			count == histogram_count(&stage->held.rows[index].stats.histogram, top);

		for (; count && left; count--, left--, has_longest = false) {
			uint64_t ns = MAX(kontend_bucket_floor(bucket), stats.min_ns);
			struct open_wait wait = { 0 };

			wait.start_ns = period_end(stage) -
					(int64_t)MIN(has_longest ? stats.max_ns : ns, INT64_MAX);
			begin_charging(stage, &wait);
			settle(stage, &wait, &stage->held.rows[index], &stats);
		}
	}
}

/* A look at a holder can fail, which must not cost the wait the stack of an earlier look. */
static bool has_lost_holder_stack(const struct capture *capture, uint32_t old, uint32_t new)
{
	const struct capture_site *before = capture_site(capture, old);
	const struct capture_site *now = capture_site(capture, new);

	return before->holder_stack && !now->holder_stack && before->holder == now->holder &&
	       before->holder_state == now->holder_state && before->lock == now->lock;
}

/* Carry on what is known of the wait that @waiter shows. False if it has been listed already. */
static bool follow(struct passed_time *stage, struct capture_waiter *waiter)
{
	struct open_wait seen = open_wait_of(stage->capture, waiter, &stage->held.period);
	struct open_wait *known = open_wait_find(&stage->open, &seen), *wait;

	if (open_wait_find(&stage->listed, &seen))
		return false;
	if (!known || known->is_settled) {
		seen.is_older = seen.start_is_unknown || seen.start_ns < stage->start_ns ||
				period_end(stage) == stage->start_ns;
		begin_charging(stage, &seen);
		open_wait_add(&stage->listed, &seen);
		return true;
	}
	wait = open_wait_add(&stage->listed, known);
	known->is_listed = true;
	wait->seen_ns = seen.seen_ns;
	wait->is_overdue = false;
	if (has_lost_holder_stack(stage->capture, wait->site, seen.site)) {
		waiter->site = seen.site = wait->site;
		waiter->holder_stack = capture_site(stage->capture, wait->site)->holder_stack;
	}
	if (wait->site != seen.site || wait->cpu != seen.cpu) {
		take_back(stage, wait);
		wait->site = seen.site;
		wait->cpu = seen.cpu;
		wait->charged_to_ns = wait->charged_from_ns;
	}
	return true;
}

static void follow_waiters(struct passed_time *stage)
{
	struct held_period *held = &stage->held;
	size_t kept = 0;

	for (size_t i = 0; i < held->nr_waiters; i++) {
		if (follow(stage, &held->waiters[i]))
			held->waiters[kept++] = held->waiters[i];
	}
	held->nr_waiters = kept;
}

/* A period of no length leaves every wait open that was. */
static void keep_open_waits(struct passed_time *stage)
{
	stage->listed = stage->open;
	stage->open = (struct intern){ 0 };
}

static void expect_waits(struct passed_time *stage, const struct intern *table)
{
	for (uint32_t i = 0; i < table->count; i++) {
		const struct open_wait *wait = intern_value(table, i);

		row_match_expect(&stage->match, wait->key.tid, wait->key.type);
	}
}

static int oldest_first(const void *left, const void *right)
{
	const struct open_wait *a = *(struct open_wait *const *)left;
	const struct open_wait *b = *(struct open_wait *const *)right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The oldest wait chooses its row first, since the fewest rows can hold it. */
static void settle_each(struct passed_time *stage, const struct intern *table,
			void (*settle_one)(struct passed_time *stage, struct open_wait *wait))
{
	struct open_wait **waits = xcalloc(table->count, sizeof(void *));
	size_t count = table->count;

	for (size_t i = 0; i < count; i++)
		waits[i] = intern_value(table, i);
	qsort(waits, count, sizeof(void *), oldest_first);
	for (size_t i = 0; i < count; i++) {
		if (!waits[i]->is_listed && !waits[i]->is_settled)
			settle_one(stage, waits[i]);
	}
	free(waits);
}

/* The source's rows are the first @nr_rows. */
static void settle_ended(struct passed_time *stage, size_t nr_rows)
{
	uint64_t period_ns = time_between(period_start(stage), period_end(stage));
	/* The resident recorder's rows come without their time before the period. */
	bool *source_cut = xcalloc(nr_rows, sizeof(*source_cut));

	for (size_t i = 0; i < nr_rows; i++)
		source_cut[i] = stage->held.rows[i].stats.outside_ns;
	expect_waits(stage, &stage->open);
	expect_waits(stage, &stage->listed);
	for (size_t i = 0; i < stage->nr_crossing; i++) {
		struct open_wait wait = wait_of_event(stage, &stage->crossing[i]);

		row_match_expect(&stage->match, wait.key.tid, wait.key.type);
	}
	stage->match.period_ns = period_ns;
	row_match_index(&stage->match, stage->held.rows, nr_rows);

	for (size_t i = 0; i < stage->nr_crossing; i++)
		settle_event(stage, &stage->crossing[i]);
	settle_each(stage, &stage->open, settle_unlisted);
	if (period_ns)
		settle_each(stage, &stage->listed, settle_listed);
	for (size_t i = 0; i < nr_rows && period_ns; i++) {
		const struct stats *stats = &stage->held.rows[i].stats;

		if (stats->max_ns > period_ns && !source_cut[i])
			settle_overlong(stage, i);
	}
	row_match_clear(&stage->match);
	free(source_cut);
}

/* What was charged to the sites of an old dictionary stays there. */
static void forget_sites(struct passed_time *stage)
{
	for (uint32_t i = 0; i < stage->open.count; i++) {
		struct open_wait *wait = intern_value(&stage->open, i);

		wait->site = 0;
		wait->charged_from_ns = wait->charged_to_ns;
	}
}

static int end_period(struct capture_sink *sink)
{
	struct passed_time *stage = stage_of(sink);
	struct held_period *held = &stage->held;
	bool is_first = !stage->has_started || held->period.node != stage->node;
	bool has_length = period_start(stage) < period_end(stage);
	size_t nr_rows = held->nr_rows;

	if (capture_was_reset(stage->capture, &stage->generation))
		forget_sites(stage);
	if (is_first) {
		intern_clear(&stage->open);
		stage->has_started = true;
		stage->node = held->period.node;
		stage->start_ns = period_start(stage);
	}
	if (!has_length)
		keep_open_waits(stage);
	follow_waiters(stage);
	settle_ended(stage, nr_rows);
	for (uint32_t i = 0; i < stage->listed.count; i++) {
		struct open_wait *wait = intern_value(&stage->listed, i);

		if (!wait->is_settled && !wait->is_overdue)
			charge(stage, wait);
	}

	intern_clear(&stage->open);
	stage->open = stage->listed;
	stage->listed = (struct intern){ 0 };
	stage->nr_crossing = 0;
	stage->crossing_ns = period_end(stage);
	if (is_first && !has_length && held->nr_waiters && !held->nr_rows && !held->nr_timers &&
	    !held->period.blind) {
		held_period_clear(held);
		return 0;
	}
	return held_period_emit(held);
}

static int take_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct passed_time *stage = stage_of(sink);

	/* The first period's start is not yet known, but no wait of its own ends before it. */
	if (!stage->nr_events++ && !stage->has_started)
		stage->crossing_ns = wait->time_ns;
	if (wait->time_ns < stage->crossing_ns + wait->wait_ns + wait->nested_ns &&
	    stage->nr_crossing < MAX_CROSSING) {
		stage->crossing = xgrow(stage->crossing, &stage->crossing_capacity,
					stage->nr_crossing + 1, sizeof(*wait));
		stage->crossing[stage->nr_crossing++] = *wait;
	}
	return sink_wait(sink->next, wait);
}

struct capture_sink *passed_time_new(const struct capture *capture, struct capture_sink *next)
{
	struct passed_time *stage = xcalloc(1, sizeof(*stage));

	held_period_init(&stage->held, next);
	stage->held.sink.wait = take_wait;
	stage->held.sink.period_end = end_period;
	stage->capture = capture;
	stage->generation = capture_generation(capture);
	stage->match.capture = capture;
	return &stage->held.sink;
}

void passed_time_limit_events(struct capture_sink *sink)
{
	if (stage_of(sink)->nr_events > MANY_EVENTS && !sink_taking(sink->next, wait))
		sink->wait = NULL;
}

void passed_time_keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	struct passed_time *stage = stage_of(sink);

	open_waits_keep_ids(&stage->open, kept);
	for (size_t i = 0; i < stage->nr_crossing; i++)
		id_set_add(kept, CAPTURE_SITE, stage->crossing[i].site);
}

void passed_time_free(struct capture_sink *sink)
{
	struct passed_time *stage;

	if (!sink)
		return;
	stage = stage_of(sink);
	held_period_destroy(&stage->held);
	row_match_destroy(&stage->match);
	intern_clear(&stage->open);
	free(stage->crossing);
	free(stage);
}
