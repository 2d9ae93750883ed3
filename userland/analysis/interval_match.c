// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/interval_match.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/capture.h"
#include "util/alloc.h"

/* How far outwards to look for an interval that can hold a wait. */
#define MAX_SEARCH 64

int span_order(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->thread != b->thread)
		return ORDER(a->thread, b->thread);
	if (a->start_ns != b->start_ns)
		return ORDER(a->start_ns, b->start_ns);
	return ORDER(b->end_ns, a->end_ns) ?: ORDER(b->arrival, a->arrival);
}

/* Give @side of @held to @interval, unless it has an interval that lies further in. */
static void attribute(const struct held *held, struct side *side, const struct interval *interval)
{
	const struct span *span = &interval->span;

	if (side->attributed && (ORDER(span->start_ns, side->interval_start_ns) ?:
					 ORDER(side->interval_end_ns, span->end_ns)) <= 0)
		return;
	side->attributed = true;
	side->interval = span->end_ns < held->span.end_ns ? CAPTURE_INTERVAL_UNKNOWN :
							    interval->name;
	side->interval_start_ns = span->start_ns;
	side->interval_end_ns = span->end_ns;
}

/*
 * A short interval of the waiter's, such as a signal handler's, lies inside the wait. A holder's
 * begin and end at any time, so only their part inside it counts.
 */
static bool is_long_enough(const struct held *held, enum role role, struct span span)
{
	if (role == HOLDER && !held->run) {
		span.start_ns = MAX(span.start_ns, held->end_ns - MIN(held->wait_ns, held->end_ns));
		span.end_ns = MIN(span.end_ns, held->end_ns);
	}
	return span.end_ns >= span.start_ns + held->wait_ns / 2;
}

/* @open are the intervals that began by the time of @held, in that order. */
static void attribute_to_innermost(struct held *held, enum role role, const struct interval **open,
				   size_t depth)
{
	for (size_t i = 1; i <= MIN(depth, MAX_SEARCH); i++) {
		const struct span *span = &open[depth - i]->span;

		if (span->end_ns >= held->span.start_ns && is_long_enough(held, role, *span)) {
			attribute(held, &held->sides[role], open[depth - i]);
			return;
		}
	}
}

/* Attribute either the runs or the single waits to @count intervals. Both are sorted by time. */
static void attribute_sorted(const struct interval_batch *batch, enum role role, bool runs,
			     const struct interval **intervals, size_t count)
{
	const struct interval **open = xcalloc(count, sizeof(void *));
	size_t depth = 0, next = 0;

	for (size_t i = 0; i < batch->nr_held; i++) {
		struct held *held = &batch->held[i];
		const struct span *span = &held->span;
		struct side *side = &held->sides[role];

		if (!!held->run != runs || side->is_final)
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
		attribute_to_innermost(held, role, open, depth);
		if (next < count && intervals[next]->span.thread == span->thread &&
		    intervals[next]->span.start_ns <= span->end_ns) {
			side->attributed = true;
			side->interval = CAPTURE_INTERVAL_UNKNOWN;
		}
	}
	free(open);
}

/* The intervals are sorted. */
static void attribute_side(const struct interval_batch *batch, enum role role)
{
	const struct interval **chosen;
	bool is_final = true;
	size_t count = 0;

	for (size_t i = 0; i < batch->nr_held; i++) {
		batch->held[i].span.thread = batch->held[i].sides[role].thread;
		is_final &= batch->held[i].sides[role].is_final;
	}
	if (is_final)
		return;
	qsort(batch->held, batch->nr_held, sizeof(*batch->held), span_order);
	chosen = xcalloc(batch->nr_intervals, sizeof(void *));
	for (size_t i = 0; i < batch->nr_intervals; i++)
		chosen[i] = &batch->intervals[i];
	attribute_sorted(batch, role, false, chosen, batch->nr_intervals);

	/* A run holds no wait of the intervals that were known when it was made, so skip those. */
	for (size_t i = 0; i < batch->nr_intervals; i++) {
		if (batch->intervals[i].span.arrival > batch->start)
			chosen[count++] = &batch->intervals[i];
	}
	attribute_sorted(batch, role, true, chosen, count);
	free(chosen);
}

void interval_match(const struct interval_batch *batch)
{
	if (!batch->nr_held || !batch->nr_intervals)
		return;
	qsort(batch->intervals, batch->nr_intervals, sizeof(*batch->intervals), span_order);
	attribute_side(batch, HOLDER);
	attribute_side(batch, WAITER);
}
