// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/interval_split.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

/* An amount that is being divided in proportion to weights. */
struct division {
	uint64_t amount_left;
	uint64_t weight_left;
};

static struct interval_part **first_part(struct interval_split *split, uint32_t site, uint32_t cpu)
{
	uint32_t index = row_table_index(&split->rows, site, cpu);

	split->firsts = xgrow(split->firsts, &split->firsts_capacity, index + 1UL, sizeof(void *));
	return &split->firsts[index];
}

struct stats *interval_split_stats(struct interval_split *split, uint32_t site, uint32_t cpu,
				   struct intervals intervals)
{
	const uint32_t key[] = { site, cpu, intervals.waiter, intervals.holder };
	struct interval_part *part;
	bool added;

	split->parts.value_size = sizeof(*part);
	part = intern_get(&split->parts, key, sizeof(key), &added);
	if (added) {
		struct interval_part **first = first_part(split, site, cpu);

		part->intervals = intervals;
		part->next = *first;
		*first = part;
	}
	return &part->stats;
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
	unseen.outside_ns = row->outside_ns - seen->outside_ns;
	unseen.max_ns = MIN(row->max_ns, unseen.wait_ns + unseen.outside_ns);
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

/*
 * Take the portion that belongs to @weight, rounded down. The @last part takes all that is
 * left. Any other gets nothing unless it @has_waits, so its portion goes to later parts.
 */
static uint64_t take_portion(struct division *division, uint64_t weight, bool has_waits, bool last)
{
	uint64_t portion = 0;

	if (last)
		portion = division->amount_left;
	else if (has_waits && weight && weight <= division->weight_left)
		portion = (__uint128_t)division->amount_left * weight / division->weight_left;
	division->amount_left -= portion;
	division->weight_left -= weight;
	return portion;
}

static struct stats sum_parts(const struct interval_part *part)
{
	struct stats sum = { 0 };

	for (; part; part = part->next)
		stats_merge(&sum, &part->stats);
	return sum;
}

/* Scale the parts so that they add up to @row. If they do already, nothing changes. */
static void scale_parts(struct interval_part *part, const struct stats *row)
{
	struct stats sum = sum_parts(part);
	struct division count = { row->count, sum.count }, failed = { row->failed, sum.failed };
	struct division spin = { row->spin_ns, sum.spin_ns };
	struct division blocked = { blocked_ns(row), blocked_ns(&sum) };

	for (; part; part = part->next) {
		struct stats *stats = &part->stats;
		bool last = !part->next, unfinished = !stats->count, has_waits;

		stats->count = take_portion(&count, stats->count, true, last);
		stats->failed = take_portion(&failed, stats->failed, stats->count, last);
		has_waits = stats->count || unfinished;
		stats->wait_ns = take_portion(&blocked, blocked_ns(stats), has_waits, last);
		stats->spin_ns = take_portion(&spin, stats->spin_ns, has_waits, last);
		stats->wait_ns += stats->spin_ns;
	}
	stats_clear(&sum);
}

const struct interval_part *interval_split_row(struct interval_split *split, uint32_t site,
					       uint32_t cpu, const struct stats *row)
{
	const struct intervals unknown = { CAPTURE_INTERVAL_UNKNOWN, CAPTURE_INTERVAL_UNKNOWN };
	struct interval_part **first = first_part(split, site, cpu);
	struct stats *seen = row_table_stats(&split->rows, site, cpu);

	*seen = sum_parts(*first);
	if (seen->count < row->count || !*first)
		add_unseen(interval_split_stats(split, site, cpu, unknown), row, seen);
	stats_clear(seen);
	scale_parts(*first, row);
	return *first;
}

void interval_split_move(struct interval_split *split, const struct row_moves *moves)
{
	struct interval_split moved = { 0 };

	for (uint32_t i = 0; i < row_table_count(&split->rows); i++) {
		const struct capture_row *row = row_table_row(&split->rows, i);
		uint32_t site = row->site, cpu = row->cpu;

		if (!row_moves_apply(moves, &site, &cpu))
			continue;
		for (const struct interval_part *part = split->firsts[i]; part; part = part->next)
			stats_merge(interval_split_stats(&moved, site, cpu, part->intervals),
				    &part->stats);
	}
	interval_split_clear(split);
	*split = moved;
}

void interval_split_clear(struct interval_split *split)
{
	for (uint32_t i = 0; i < split->parts.count; i++)
		stats_clear(&((struct interval_part *)intern_value(&split->parts, i))->stats);
	intern_clear(&split->parts);
	row_table_clear(&split->rows);
	free(split->firsts);
	*split = (struct interval_split){ 0 };
}
