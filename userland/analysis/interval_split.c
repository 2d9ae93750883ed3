// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/interval_split.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

/* One figure of a row, as it is dealt out. */
struct pot {
	uint64_t left;
	uint64_t claims;
};

static struct share **first_share(struct shares *shares, uint32_t site, uint32_t cpu)
{
	uint32_t index = row_table_index(&shares->rows, site, cpu);

	shares->firsts =
		xgrow(shares->firsts, &shares->firsts_capacity, index + 1UL, sizeof(void *));
	return &shares->firsts[index];
}

struct stats *shares_find(struct shares *shares, uint32_t site, uint32_t cpu, uint32_t interval)
{
	const uint32_t key[] = { site, cpu, interval };
	struct share *share;
	bool added;

	shares->shares.value_size = sizeof(*share);
	share = intern_get(&shares->shares, key, sizeof(key), &added);
	if (added) {
		struct share **first = first_share(shares, site, cpu);

		share->interval = interval;
		share->next = *first;
		*first = share;
	}
	return &share->stats;
}

static uint64_t excess(uint64_t value, uint64_t other)
{
	return value - MIN(value, other);
}

static uint64_t blocked_ns(const struct stats *stats)
{
	return stats->wait_ns - stats->spin_ns;
}

/* Add to @rest what @row has beyond @seen. */
static void add_unseen(struct stats *rest, const struct stats *row, const struct stats *seen)
{
	struct stats unseen = {
		.count = row->count - seen->count,
		.failed = excess(row->failed, seen->failed),
		.spin_ns = excess(row->spin_ns, seen->spin_ns),
	};

	unseen.wait_ns = unseen.spin_ns + excess(blocked_ns(row), blocked_ns(seen));
	unseen.max_ns = MIN(row->max_ns, unseen.wait_ns);
	unseen.min_ns = unseen.count == 1 ? unseen.max_ns : MIN(row->min_ns, unseen.max_ns);
	for (unsigned int i = 0; i < row->histogram.nr; i++) {
		unsigned int bucket = row->histogram.first + i;

		histogram_add(&unseen.histogram, bucket,
			      excess(row->histogram.counts[i],
				     histogram_count(&seen->histogram, bucket)));
	}
	stats_merge(rest, &unseen);
	stats_clear(&unseen);
}

/* The part of what is left that @claim stands for, rounded down; nothing unless it @counts. */
static uint64_t deal(struct pot *pot, uint64_t claim, bool counts, bool last)
{
	uint64_t part = 0;

	if (last)
		part = pot->left;
	else if (counts && claim && claim <= pot->claims)
		part = (__uint128_t)pot->left * claim / pot->claims;
	pot->left -= part;
	pot->claims -= claim;
	return part;
}

static struct stats sum_shares(const struct share *share)
{
	struct stats sum = { 0 };

	for (; share; share = share->next)
		stats_merge(&sum, &share->stats);
	return sum;
}

/* This changes nothing if the shares add up to @row already. */
static void fit(struct share *share, const struct stats *row)
{
	struct stats sum = sum_shares(share);
	struct pot count = { row->count, sum.count }, failed = { row->failed, sum.failed };
	struct pot spin = { row->spin_ns, sum.spin_ns };
	struct pot blocked = { blocked_ns(row), blocked_ns(&sum) };

	for (; share; share = share->next) {
		struct stats *stats = &share->stats;
		bool last = !share->next;

		stats->count = deal(&count, stats->count, true, last);
		stats->failed = deal(&failed, stats->failed, stats->count, last);
		stats->wait_ns = deal(&blocked, blocked_ns(stats), stats->count, last);
		stats->spin_ns = deal(&spin, stats->spin_ns, stats->count, last);
		stats->wait_ns += stats->spin_ns;
	}
	stats_clear(&sum);
}

const struct share *shares_of_row(struct shares *shares, uint32_t site, uint32_t cpu,
				  const struct stats *row)
{
	struct share **first = first_share(shares, site, cpu);
	struct stats *seen = row_table_stats(&shares->rows, site, cpu);

	*seen = sum_shares(*first);
	if (seen->count < row->count)
		add_unseen(shares_find(shares, site, cpu, CAPTURE_INTERVAL_UNKNOWN), row, seen);
	stats_clear(seen);
	fit(*first, row);
	return *first;
}

void shares_clear(struct shares *shares)
{
	for (uint32_t i = 0; i < shares->shares.count; i++)
		stats_clear(&((struct share *)intern_value(&shares->shares, i))->stats);
	intern_clear(&shares->shares);
	row_table_clear(&shares->rows);
	free(shares->firsts);
	*shares = (struct shares){ 0 };
}
