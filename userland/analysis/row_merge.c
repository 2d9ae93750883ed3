// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/row_merge.h"

#include <string.h>

#include "analysis/ladder.h"
#include "capture/lock_types.h"
#include "util/alloc.h"
#include "util/weights.h"

/* These parts of the spare rows stay whole: those with the most time, and with the longest waits. */
#define HEAVY_PARTS 8
#define LONG_PARTS 64
/* Each attempt keeps this many times fewer steps of each ladder. */
#define NARROWING 4
#define ALL_DETAIL SIZE_MAX

enum {
	WAITERS,
	HOLDERS,
	LOCKS,
	WHOLE_STACKS,
	KERNEL_STACKS,
	PROGRAM_STACKS,
	NR_LADDERS
};

enum {
	ROWS,
	HOLDS,
	NR_TABLES
};

struct row_move {
	uint32_t site;
	bool has_row;
	bool is_whole;
	bool keeps_cpu;
};

struct merger {
	struct capture *capture;
	const struct query *shown;
	struct row_table *tables[NR_TABLES];
	struct ladder ladders[NR_LADDERS];
	struct row_moves moves;
};

#define for_each_row(row, table)                                                                 \
	for (uint32_t i_ = 0; i_ < row_table_count(table) && ((row) = row_table_row(table, i_)); \
	     i_++)

static unsigned int keeps_if(const struct merger *merger, enum key key, unsigned int keeps)
{
	return query_has_key(merger->shown, key) ? keeps : 0;
}

static void init_ladders(struct merger *merger, bool shows_code_addresses)
{
	unsigned int addresses = shows_code_addresses ? KEEP_CODE_ADDRESSES : 0;
	const struct ladder ladders[NR_LADDERS] = {
		[WAITERS] = { merger->capture, CAPTURE_TASK,
			      keeps_if(merger, KEY_THREAD, KEEP_THREAD) |
				      keeps_if(merger, KEY_COMM, KEEP_COMM) |
				      keeps_if(merger, KEY_PROCESS, KEEP_PROCESS) |
				      keeps_if(merger, KEY_CGROUP, KEEP_CGROUP) },
		[HOLDERS] = { merger->capture, CAPTURE_TASK,
			      keeps_if(merger, KEY_HOLDER, KEEP_THREAD) },
		[LOCKS] = { merger->capture, CAPTURE_LOCK,
			    keeps_if(merger, KEY_ADDRESS, KEEP_INSTANCE) |
				    keeps_if(merger, KEY_OBJECT, KEEP_OBJECT) },
		[WHOLE_STACKS] = { merger->capture, CAPTURE_STACK, addresses | KEEP_FRAMES },
		[KERNEL_STACKS] = { merger->capture, CAPTURE_STACK, addresses },
		[PROGRAM_STACKS] = { merger->capture, CAPTURE_STACK,
				     addresses | KEEP_PROGRAMS_CALLER },
	};

	memcpy(merger->ladders, ladders, sizeof(ladders));
}

/* Sleeps are ranked by their stacks unless asked otherwise. */
static struct ladder *stack_ladder(struct merger *merger, const struct capture_site *site,
				   enum key key)
{
	if (query_has_key(merger->shown, key) || site->type == KONTEND_LOCK_SLEEP)
		return &merger->ladders[WHOLE_STACKS];
	return &merger->ladders[lock_type_in(site->type, KONTEND_APPLICATION_TYPES) ?
					PROGRAM_STACKS :
					KERNEL_STACKS];
}

static void weigh(struct merger *merger, uint32_t id, uint64_t ns)
{
	do {
		const struct capture_site *site = capture_site(merger->capture, id);

		ladder_weigh(&merger->ladders[WAITERS], site->waiter, ns);
		ladder_weigh(&merger->ladders[HOLDERS], site->holder, ns);
		ladder_weigh(&merger->ladders[LOCKS], site->lock, ns);
		ladder_weigh(stack_ladder(merger, site, KEY_STACK), site->stack, ns);
		ladder_weigh(stack_ladder(merger, site, KEY_HOLDER_STACK), site->holder_stack, ns);
		id = site->holder_wait;
	} while (id);
}

/* Site @id with the @nr_kept heaviest steps of each ladder. With none, it loses its chain too. */
/* NOLINTNEXTLINE(misc-no-recursion): a chain has at most CAPTURE_MAX_CHAIN sites */
static struct capture_site coarsen(struct merger *merger, uint32_t id, size_t nr_kept)
{
	struct capture_site site = *capture_site(merger->capture, id), next;

	site.waiter = ladder_climb(&merger->ladders[WAITERS], site.waiter, nr_kept);
	site.holder = ladder_climb(&merger->ladders[HOLDERS], site.holder, nr_kept);
	site.lock = ladder_climb(&merger->ladders[LOCKS], site.lock, nr_kept);
	site.stack = ladder_climb(stack_ladder(merger, &site, KEY_STACK), site.stack, nr_kept);
	site.holder_stack = ladder_climb(stack_ladder(merger, &site, KEY_HOLDER_STACK),
					 site.holder_stack, nr_kept);
	if (!nr_kept)
		site.holder_wait = 0;
	if (site.holder_wait) {
		next = coarsen(merger, site.holder_wait, nr_kept);
		site.holder_wait = capture_add_site(merger->capture, &next);
	}
	return site;
}

/* How many rows would be left, but for the whole ones. It stops counting above @most. */
static size_t count_rows(struct merger *merger, size_t nr_kept, size_t most)
{
	const struct capture_row *row;
	size_t count = 0;

	for (int table = 0; table < NR_TABLES; table++) {
		struct intern places = { 0 };

		for_each_row(row, merger->tables[table]) {
			const struct row_move *move = &merger->moves.by_site[row->site];
			struct {
				struct capture_site site;
				uint32_t cpu;
			} place = { .cpu = move->keeps_cpu ? row->cpu : 0 };

			if (move->is_whole)
				continue;
			place.site = coarsen(merger, row->site, nr_kept);
			intern_add(&places, &place, sizeof(place));
			if (count + places.count > most)
				break;
		}
		count += places.count;
		intern_clear(&places);
	}
	return count;
}

static size_t choose_nr_kept(struct merger *merger, size_t nr_spare)
{
	size_t most = count_rows(merger, 0, SIZE_MAX) + nr_spare, nr_kept = nr_spare / NARROWING;

	if (count_rows(merger, ALL_DETAIL, most) <= most)
		return ALL_DETAIL;
	while (nr_kept && count_rows(merger, nr_kept, most) > most)
		nr_kept /= NARROWING;
	return nr_kept;
}

static void keep_top_whole(struct merger *merger, const struct row_table *table, enum figure figure,
			   size_t nr_top)
{
	uint64_t *weights = xcalloc(row_table_count(table), sizeof(*weights)), bar;
	const struct capture_row *row;
	size_t count = 0;

	for_each_row(row, table)
		weights[count++] = figure_value(figure, &row->stats);
	weights_sort(weights, count);
	bar = weights_bar(weights, count, nr_top);
	for_each_row(row, table)
		merger->moves.by_site[row->site].is_whole |= figure_value(figure, &row->stats) >
							     bar;
	free(weights);
}

static void move_rows(struct merger *merger, struct row_table *table, size_t nr_kept)
{
	struct row_table merged = { 0 };
	struct capture_row *row;

	for_each_row(row, table) {
		struct row_move *move = &merger->moves.by_site[row->site];
		struct capture_site site;

		if (!move->is_whole) {
			site = coarsen(merger, row->site, nr_kept);
			move->site = capture_add_site(merger->capture, &site);
		}
		merger->moves.nr_merged += move->site != row->site;
		stats_merge(row_table_stats(&merged, move->site, move->keeps_cpu ? row->cpu : 0),
			    &row->stats);
		stats_clear(&row->stats);
	}
	row_table_clear(table);
	*table = merged;
}

static void merge(struct merger *merger, const struct merge_rules *rules)
{
	const struct capture_row *row;
	size_t nr_kept;

	init_ladders(merger, rules->shows_code_addresses);
	for (int table = 0; table < NR_TABLES; table++) {
		keep_top_whole(merger, merger->tables[table], FIGURE_WAIT,
			       rules->nr_spare / HEAVY_PARTS);
		keep_top_whole(merger, merger->tables[table], FIGURE_MAX,
			       rules->nr_spare / LONG_PARTS);
		for_each_row(row, merger->tables[table])
			weigh(merger, row->site, row->stats.wait_ns);
	}
	for (int i = 0; i < NR_LADDERS; i++)
		ladder_sort(&merger->ladders[i]);
	nr_kept = choose_nr_kept(merger, rules->nr_spare);
	for (int table = 0; table < NR_TABLES; table++)
		move_rows(merger, merger->tables[table], nr_kept);
	for (int i = 0; i < NR_LADDERS; i++)
		ladder_destroy(&merger->ladders[i]);
}

struct row_moves row_merge(struct capture *capture, struct row_table *rows, struct row_table *holds,
			   const struct merge_rules *rules, const struct id_set *fixed)
{
	struct merger merger = { capture, &rules->shown, .tables = { rows, holds } };
	bool is_crowded = (size_t)row_table_count(rows) + row_table_count(holds) > rules->nr_spare;
	bool keeps_cpus = !is_crowded || query_has_key(&rules->shown, KEY_CPU);
	const struct capture_row *row;

	merger.moves.count = capture_count(capture, CAPTURE_SITE);
	merger.moves.by_site = xcalloc(merger.moves.count, sizeof(*merger.moves.by_site));
	for (int table = 0; table < NR_TABLES; table++) {
		for_each_row(row, merger.tables[table]) {
			bool is_fixed = id_set_has(fixed, CAPTURE_SITE, row->site);

			merger.moves.by_site[row->site] = (struct row_move){
				.site = row->site,
				.has_row = true,
				.is_whole = is_fixed,
				.keeps_cpu = is_fixed || keeps_cpus,
			};
		}
	}
	if (is_crowded)
		merge(&merger, rules);
	return merger.moves;
}

bool row_moves_apply(const struct row_moves *moves, uint32_t *site, uint32_t *cpu)
{
	if (*site >= moves->count || !moves->by_site[*site].has_row)
		return false;
	if (!moves->by_site[*site].keeps_cpu)
		*cpu = 0;
	*site = moves->by_site[*site].site;
	return true;
}

void row_moves_destroy(struct row_moves *moves)
{
	free(moves->by_site);
}
