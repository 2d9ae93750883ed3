// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/figures.h"

static uint64_t wait_ns(const struct stats *stats)
{
	return stats->wait_ns;
}

static uint64_t count(const struct stats *stats)
{
	return stats->count;
}

static uint64_t p50_ns(const struct stats *stats)
{
	return stats_percentile(stats, 50);
}

static uint64_t p99_ns(const struct stats *stats)
{
	return stats_percentile(stats, 99);
}

static uint64_t max_ns(const struct stats *stats)
{
	return stats->max_ns;
}

static uint64_t mean_ns(const struct stats *stats)
{
	return stats->count ? (stats->wait_ns + stats->outside_ns) / stats->count : 0;
}

static uint64_t spin_ns(const struct stats *stats)
{
	return stats->spin_ns;
}

static uint64_t blocked_ns(const struct stats *stats)
{
	return stats->wait_ns - stats->spin_ns;
}

static uint64_t min_ns(const struct stats *stats)
{
	return stats->min_ns;
}

static uint64_t failed(const struct stats *stats)
{
	return stats->failed;
}

/* The places are those in: sort, columns, row, sums, spread, diff, html. */
/* clang-format off */
const struct figure_info figure_table[NR_FIGURES] = {
	[FIGURE_WAIT]    = { "wait", "wait_ns", "WAIT", FIGURE_UNIT_NS, wait_ns,
			     { 1, 1, 2, 2, 0, 2, 2 } },
	[FIGURE_SHARE]   = { "share", NULL, "SHARE", FIGURE_UNIT_PERCENT, wait_ns,
			     { 0, 3, 0, 0, 0, 0, 0 } },
	[FIGURE_COUNT]   = { "count", "count", "COUNT", FIGURE_UNIT_COUNT, count,
			     { 2, 2, 1, 1, 0, 1, 1 } },
	[FIGURE_P50]     = { "p50", "p50_ns", "P50", FIGURE_UNIT_NS, p50_ns,
			     { 4, 6, 7, 0, 3, 4, 4 } },
	[FIGURE_P99]     = { "p99", "p99_ns", "P99", FIGURE_UNIT_NS, p99_ns,
			     { 5, 4, 8, 0, 4, 5, 5 } },
	[FIGURE_MAX]     = { "max", "max_ns", "MAX", FIGURE_UNIT_NS, max_ns,
			     { 6, 5, 6, 0, 2, 3, 6 } },
	[FIGURE_MEAN]    = { "mean", NULL, "MEAN", FIGURE_UNIT_NS, mean_ns,
			     { 3, 0, 0, 0, 0, 0, 0 } },
	[FIGURE_SPIN]    = { "spin", "spin_ns", "SPIN", FIGURE_UNIT_NS, spin_ns,
			     { 7, 0, 3, 3, 0, 0, 3 } },
	[FIGURE_BLOCKED] = { "blocked", "blocked_ns", "BLOCKED", FIGURE_UNIT_NS, blocked_ns,
			     { 8, 0, 4, 4, 0, 0, 0 } },
	[FIGURE_MIN]     = { "min", "min_ns", NULL, FIGURE_UNIT_NS, min_ns,
			     { 0, 0, 5, 0, 1, 0, 0 } },
	[FIGURE_FAILED]  = { "failed", "failed", NULL, FIGURE_UNIT_COUNT, failed,
			     { 0, 0, 9, 0, 0, 0, 0 } },
};
/* clang-format on */

enum figure figure_at(enum figure_list list, unsigned int index)
{
	enum figure figure = 0;

	while (figure < NR_FIGURES && figure_table[figure].places[list] != index + 1)
		figure++;
	return figure;
}
