// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/hot_locks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/units.h"

/* Earlier waiting, however heavy, stops counting as recent after two of these spans. */
#define RECENT_NS (20 * NS_PER_SECOND)
/* A burst keeps its place for this long at least, so that scrapes see it. */
#define LASTING_NS (300 * NS_PER_SECOND)
#define KEPT_LOCKS (HOT_LOCKS_LIMIT / 2)

/* The waiting in one span of the clock, and in the span before it. */
struct window {
	uint64_t span;
	uint64_t wait_ns;
	uint64_t before_ns;
};

struct hot_lock {
	struct lock_claim claim;
	struct lock_sum counters; /* of the periods in which it was named */
	struct lock_sum period;
	int64_t amended_ns; /* what the period adds to earlier ones, or takes back */
	uint64_t open_ns; /* the recent time of the waits that are open at the period's end */
	struct window recent;
	struct window lasting;
	uint64_t seen_ns;
	bool was_named; /* at any time */
};

static struct hot_locks *hot_of(struct capture_sink *sink)
{
	return container_of(sink, struct hot_locks, sink);
}

/* Move @window on to @span, add @wait_ns, and return all that it holds. */
static uint64_t window_add(struct window *window, uint64_t span, uint64_t wait_ns)
{
	if (span != window->span) {
		window->before_ns = span == window->span + 1 ? window->wait_ns : 0;
		window->wait_ns = 0;
		window->span = span;
	}
	window->wait_ns += wait_ns;
	return window->wait_ns + window->before_ns;
}

static struct hot_lock *find_lock(struct hot_locks *hot, uint32_t site_id)
{
	const struct capture_site *site = capture_site(hot->capture, site_id);
	const uint32_t key[] = { site->lock, site->type };
	bool added;
	struct hot_lock **lock = intern_get(&hot->by_id, key, sizeof(key), &added);

	if (added) {
		char *labels = lock_series_labels(hot->capture, site_id);

		*lock = intern_get(&hot->known, labels, strlen(labels), NULL);
		(*lock)->claim.type = site->type;
		(*lock)->seen_ns = hot->end_ns;
		hot->types |= 1U << site->type;
		free(labels);
	}
	return *lock;
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct hot_locks *hot = hot_of(sink);

	for_each_lock_type(type, hot->types) {
		hot->by_type[type].sum.open = 0;
		hot->by_type[type].oldest_ns = 0;
	}
	hot->types_of_unknown_age = 0;
	hot->start_ns = hot->start_ns ?: period->start_ns;
	hot->end_ns = period->end_ns;
	hot->blind = period->blind;
	hot->dropped.count += period->dropped_count;
	hot->dropped.wait_ns += period->dropped_wait_ns;
	return 0;
}

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct hot_lock *lock = find_lock(hot_of(sink), row->site);
	int64_t amended_ns = row->amendment.wait_ns;

	lock->amended_ns += row->amendment.takes_back ? -amended_ns : amended_ns;
	lock->period.count += row->stats.count;
	lock->period.wait_ns += row->stats.wait_ns;
	return 0;
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct hot_locks *hot = hot_of(sink);
	struct hot_lock *lock = find_lock(hot, waiter->site);
	struct type_sum *type = &hot->by_type[lock->claim.type];
	uint64_t age_ns = waiter->elapsed_ns;

	if (age_ns == CAPTURE_ELAPSED_UNKNOWN) {
		age_ns = waiter->time_ns - MIN(hot->start_ns, waiter->time_ns);
		hot->types_of_unknown_age |= 1U << lock->claim.type;
	}
	type->oldest_ns = MAX(type->oldest_ns, age_ns);
	lock->period.open++;
	lock->open_ns += MIN(waiter->elapsed_ns, RECENT_NS);
	return 0;
}

/*
 * A counter cannot give back what it has counted. So time that moves from one name to another
 * stays where it was, and only the rest of the amendments is added to the period.
 */
static void apply_amendments(struct hot_locks *hot)
{
	uint64_t kept_ns = 0;

	for (uint32_t i = 0; i < hot->known.count; i++) {
		struct hot_lock *lock = intern_value(&hot->known, i);
		uint64_t owed_ns = MAX(-lock->amended_ns, 0);
		uint64_t paid_ns = MIN(owed_ns, lock->period.wait_ns);

		lock->period.wait_ns -= paid_ns;
		kept_ns += owed_ns - paid_ns;
	}
	for (uint32_t i = 0; i < hot->known.count; i++) {
		struct hot_lock *lock = intern_value(&hot->known, i);
		uint64_t gained_ns = MAX(lock->amended_ns, 0);
		uint64_t moved_ns = MIN(gained_ns, kept_ns);

		lock->period.wait_ns += gained_ns - moved_ns;
		kept_ns -= moved_ns;
		lock->amended_ns = 0;
	}
}

/* Returns the claims of all known locks, up to date. The caller frees the array. */
static struct lock_claim **stake_claims(struct hot_locks *hot)
{
	struct lock_claim **claims = xcalloc(hot->known.count, sizeof(void *));

	for (uint32_t i = 0; i < hot->known.count; i++) {
		struct hot_lock *lock = intern_value(&hot->known, i);
		uint64_t wait_ns = lock->period.wait_ns;
		uint64_t recent_ns = window_add(&lock->recent, hot->end_ns / RECENT_NS, wait_ns);
		uint64_t lasting_ns = window_add(&lock->lasting, hot->end_ns / LASTING_NS, wait_ns);

		lock->claim.labels = intern_key(&hot->known, i, NULL);
		lock->claim.recent_ns = MAX(recent_ns, lock->open_ns);
		lock->claim.lasting_ns = MAX(lasting_ns, lock->open_ns);
		claims[i] = &lock->claim;
	}
	return claims;
}

static void count_period(struct hot_locks *hot)
{
	for_each_lock_type(type, hot->types)
		hot->rest[type].open = 0;
	for (uint32_t i = 0; i < hot->known.count; i++) {
		struct hot_lock *lock = intern_value(&hot->known, i);

		lock->counters.open = 0;
		lock_sum_add(lock->claim.named ? &lock->counters : &hot->rest[lock->claim.type],
			     &lock->period);
		lock_sum_add(&hot->by_type[lock->claim.type].sum, &lock->period);
		lock->was_named |= lock->claim.named;
		lock->period = (struct lock_sum){ 0 };
		lock->open_ns = 0;
	}
}

/* A lock that was ever named has counters to go on from, so it is kept before the others. */
static int most_needed_first(const void *left, const void *right)
{
	const struct hot_lock *a = container_of(*(void *const *)left, struct hot_lock, claim);
	const struct hot_lock *b = container_of(*(void *const *)right, struct hot_lock, claim);

	if (a->claim.named != b->claim.named)
		return b->claim.named - a->claim.named;
	if (a->was_named != b->was_named)
		return b->was_named - a->was_named;
	return (a->seen_ns < b->seen_ns) - (a->seen_ns > b->seen_ns);
}

static void forget_quiet_locks(struct hot_locks *hot, struct lock_claim **claims)
{
	struct intern kept = { .value_size = sizeof(struct hot_lock) };

	qsort(claims, hot->known.count, sizeof(void *), most_needed_first);
	for (size_t i = 0; i < KEPT_LOCKS; i++) {
		const char *labels = claims[i]->labels;
		struct hot_lock *lock = intern_get(&kept, labels, strlen(labels), NULL);

		*lock = *container_of(claims[i], struct hot_lock, claim);
		lock->claim.labels = intern_key(&kept, i, NULL);
	}
	intern_clear(&hot->known);
	hot->known = kept;
}

/* The choice comes first, so that the waiting which earns a lock its series is in that series. */
static int end_period(struct capture_sink *sink)
{
	struct hot_locks *hot = hot_of(sink);
	struct lock_claim **claims;

	apply_amendments(hot);
	claims = stake_claims(hot);
	lock_series_choose(claims, hot->known.count, hot->places);
	count_period(hot);
	if (hot->known.count > HOT_LOCKS_LIMIT)
		forget_quiet_locks(hot, claims);
	free(claims);
	intern_clear(&hot->by_id);
	hot->has_period = true;
	return 0;
}

struct hot_locks *hot_locks_new(const struct capture *capture, size_t places)
{
	struct hot_locks *hot = xcalloc(1, sizeof(*hot));

	hot->sink = (struct capture_sink){ .period = take_period,
					   .row = take_row,
					   .waiter = take_waiter,
					   .period_end = end_period };
	hot->capture = capture;
	hot->places = places && places < KEPT_LOCKS ? places : KEPT_LOCKS;
	hot->known.value_size = sizeof(struct hot_lock);
	hot->by_id.value_size = sizeof(void *);
	return hot;
}

void hot_locks_free(struct hot_locks *hot)
{
	if (!hot)
		return;
	intern_clear(&hot->by_id);
	intern_clear(&hot->known);
	free(hot);
}

void hot_locks_list(const struct hot_locks *hot, struct intern *series)
{
	for (uint32_t i = 0; i < hot->known.count; i++) {
		const struct hot_lock *lock = intern_value(&hot->known, i);

		if (lock->claim.named)
			lock_series_add(series, lock->claim.labels, lock->claim.type,
					&lock->counters);
	}
	for_each_lock_type(type, hot->types)
		lock_series_add(series, NULL, type, &hot->rest[type]);
}
