// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/row_match.h"

#include <stdlib.h>
#include <sys/param.h>

#include "capture/lock_types.h"
#include "util/alloc.h"

/* A search looks at no more rows of one thread than this. */
#define MAX_SEARCH 4096
#define NO_BUCKET KONTEND_NR_BUCKETS

struct row_link {
	size_t next; /* one more than the index of the chain's next row */
	struct histogram claimed;
};

static uint64_t chain_key(uint32_t tid, uint32_t type)
{
	return (uint64_t)type << 32 | tid;
}

static size_t *find_chain(const struct row_match *match, uint32_t tid, uint32_t type)
{
	uint64_t key = chain_key(tid, type);

	return intern_find(&match->chains, &key, sizeof(key));
}

void row_match_expect(struct row_match *match, uint32_t tid, uint32_t type)
{
	const uint64_t keys[] = { chain_key(tid, type), chain_key(0, type) };

	match->chains.value_size = sizeof(size_t);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		intern_add(&match->chains, &keys[i], sizeof(keys[i]));
	match->types |= 1U << type % MAX_LOCK_TYPES;
}

void row_match_index(struct row_match *match, const struct capture_row *rows, size_t nr_rows)
{
	if (!match->types)
		return;
	match->links =
		xgrow(match->links, &match->links_capacity, nr_rows + 1, sizeof(*match->links));
	match->nr_links = nr_rows;
	for (size_t i = 0; i < nr_rows; i++) {
		const struct capture_site *site = capture_site(match->capture, rows[i].site);
		size_t *first;

		if (!lock_type_in(site->type, match->types))
			continue;
		first = find_chain(match, capture_task(match->capture, site->waiter)->tid,
				   site->type);
		if (first) {
			match->links[i].next = *first;
			*first = i + 1;
		}
	}
}

uint64_t row_match_unclaimed(const struct row_match *match, const struct capture_row *rows,
			     size_t index, unsigned int bucket)
{
	uint64_t count = histogram_count(&rows[index].stats.histogram, bucket);

	if (index < match->nr_links)
		count -= histogram_count(&match->links[index].claimed, bucket);
	return count;
}

/*
 * The bucket of the row that best holds @wait, or NO_BUCKET. Only a wait that was open at the
 * period's start can be longer than the period, so such a bucket comes first. Otherwise it is
 * the lowest.
 */
static unsigned int find_bucket(const struct row_match *match, const struct capture_row *rows,
				size_t index, const struct sought_wait *wait)
{
	uint64_t min_ns = MAX(wait->min_ns, rows[index].stats.min_ns);
	uint64_t max_ns = MIN(wait->max_ns, rows[index].stats.max_ns);
	unsigned int found = NO_BUCKET;

	if (min_ns > max_ns)
		return NO_BUCKET;
	for (unsigned int end = kontend_bucket(max_ns) + 1; end > kontend_bucket(min_ns); end--) {
		if (!row_match_unclaimed(match, rows, index, end - 1))
			continue;
		found = end - 1;
		if (max_ns > match->period_ns && found >= kontend_bucket(match->period_ns))
			break;
	}
	return found;
}

/* How much @row has in common with @wait, or 0 if it is about another lock. */
static unsigned int likeness(const struct capture *capture, const struct capture_row *row,
			     const struct sought_wait *wait)
{
	const struct capture_site *ours = capture_site(capture, wait->site);
	const struct capture_site *theirs = capture_site(capture, row->site);
	const struct capture_lock *our_lock = capture_lock(capture, ours->lock);
	const struct capture_lock *their_lock = capture_lock(capture, theirs->lock);
	bool has_addresses = our_lock->address && their_lock->address;
	unsigned int lock = has_addresses << 2 | (our_lock->name == their_lock->name) << 1 |
			    (ours->stack == theirs->stack);

	if (!wait->site)
		return 1;
	if (!lock || (has_addresses && our_lock->address != their_lock->address))
		return 0;
	return lock << 3 | (ours->holder == theirs->holder) << 2 | (wait->site == row->site) << 1 |
	       (wait->cpu == row->cpu);
}

static size_t search_chain(const struct row_match *match, const struct capture_row *rows,
			   uint32_t tid, const struct sought_wait *wait)
{
	const size_t *first = find_chain(match, tid, wait->type);
	size_t best = NO_ROW, link = first ? *first : 0;
	unsigned int best_likeness = 0;

	for (int i = 0; link && i < MAX_SEARCH; i++, link = match->links[link - 1].next) {
		unsigned int alike;

		if (find_bucket(match, rows, link - 1, wait) == NO_BUCKET)
			continue;
		alike = likeness(match->capture, &rows[link - 1], wait);
		if (alike > best_likeness) {
			best_likeness = alike;
			best = link - 1;
		}
	}
	return best;
}

size_t row_match_find(const struct row_match *match, const struct capture_row *rows,
		      const struct sought_wait *wait)
{
	size_t index = search_chain(match, rows, wait->tid, wait);

	return index == NO_ROW && wait->tid ? search_chain(match, rows, 0, wait) : index;
}

void row_match_claim(struct row_match *match, const struct capture_row *rows, size_t index,
		     const struct sought_wait *wait)
{
	histogram_add(&match->links[index].claimed, find_bucket(match, rows, index, wait), 1);
}

void row_match_clear(struct row_match *match)
{
	for (size_t i = 0; i < match->nr_links; i++) {
		free(match->links[i].claimed.counts);
		match->links[i].claimed = (struct histogram){ 0 };
	}
	intern_clear(&match->chains);
	match->nr_links = 0;
	match->types = 0;
}

void row_match_destroy(struct row_match *match)
{
	row_match_clear(match);
	free(match->links);
}
