// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "util/alloc.h"
#include "util/units.h"

struct row_key {
	uint32_t labels[NR_KEYS];
	uint32_t type;
	uint32_t fields[NR_KEYS][KEY_MAX_FIELDS]; /* only those that are stable */
};

double per_second(const struct summary *summary, uint64_t amount)
{
	return (long double)amount * NS_PER_SECOND / summary->duration_ns;
}

double growth_percent(double before, double after)
{
	if (!before)
		return after ? INFINITY : 0;
	return (after - before) * 100 / before;
}

uint64_t unfinished_wait_ns(const struct summary *summary)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		uint64_t elapsed_ns = summary->unfinished[i].elapsed_ns;

		sum += elapsed_ns < summary->duration_ns ? elapsed_ns : summary->duration_ns;
	}
	return sum;
}

static size_t length_without_id(enum key key, const char *label)
{
	const char *slash = key_has(key, KEY_ENDS_IN_ID) ? strrchr(label, '/') : NULL;

	return slash ? (size_t)(slash - label) : strlen(label);
}

/*
 * A lock with no symbol is named after any one of its callers, and each capture may have chosen
 * another. So where rows have their own caller, that is what matches them.
 */
static bool is_told_by_caller(const struct comparison *comparison, uint32_t site)
{
	const struct capture *capture = comparison->capture;

	return query_has_key(&comparison->query, KEY_CALLER) &&
	       capture_lock(capture, capture_site(capture, site)->lock)->named_by ==
		       NAMED_BY_CALLER;
}

static void add_group(struct comparison *comparison, enum side side, const struct group *group)
{
	const struct capture *capture = comparison->capture;
	const struct query *query = &comparison->query;
	struct row_key key = { .type = group->type };
	struct comparison_row *row;
	uint32_t labels[NR_KEYS] = { 0 };

	for (size_t i = 0; i < query->nr_keys; i++) {
		enum key by = query->keys[i];
		struct key_value value = key_value(capture, by, group->site, group->cpu);
		uint32_t *id = key.fields[i];

		labels[i] = intern_add(&comparison->labels, group->labels[i],
				       length_without_id(by, group->labels[i]));
		key.labels[i] = labels[i];
		if (by == KEY_LOCK && is_told_by_caller(comparison, group->site))
			key.labels[i] = UINT32_MAX;
		if (!key_has(by, KEY_STABLE_FIELDS))
			continue;
		for_each_key_field(field, by) {
			const char *text = field->text(capture, value);

			*id++ = intern_add(&comparison->labels, text, strlen(text));
		}
	}

	row = intern_get(&comparison->table, &key, sizeof(key), NULL);
	for (size_t i = 0; i < query->nr_keys; i++)
		row->labels[i] = intern_key(&comparison->labels, labels[i], NULL);
	row->type = group->type;
	row->site = group->site;
	row->cpu = group->cpu;
	stats_merge(&row->stats[side], &group->stats);
}

static int largest_first(const void *left, const void *right)
{
	const struct comparison_row *a = *(struct comparison_row *const *)left,
				    *b = *(struct comparison_row *const *)right;
	int order = (fabs(a->growth_ns) < fabs(b->growth_ns)) -
		    (fabs(a->growth_ns) > fabs(b->growth_ns));

	for (size_t i = 0; !order && i < NR_KEYS && a->labels[i]; i++)
		order = strverscmp(a->labels[i], b->labels[i]);
	return order ?: (int)a->type - (int)b->type;
}

const char *side_name(enum side side)
{
	return side == BEFORE ? "before" : "after";
}

double comparison_scale(const struct comparison *comparison, enum side side)
{
	const uint32_t *nr_cpus = comparison->nr_cpus;

	/* A ring file and a saved profiler do not tell their CPUs. */
	return nr_cpus[BEFORE] && nr_cpus[AFTER] ? (double)nr_cpus[AFTER] / nr_cpus[side] : 1;
}

double comparison_rate(const struct comparison *comparison, enum side side, uint64_t amount)
{
	const uint32_t *nr_cpus = comparison->nr_cpus;
	const struct summary *summary = comparison->summaries[side];

	if (comparison_scale(comparison, side) == 1)
		return per_second(summary, amount);
	/* The division comes last, so that equal rates for each CPU stay equal. */
	return (long double)amount * nr_cpus[AFTER] * NS_PER_SECOND /
	       ((long double)summary->duration_ns * nr_cpus[side]);
}

double comparison_total(const struct comparison *comparison, enum side side)
{
	return comparison_rate(comparison, side, comparison->summaries[side]->totals.wait_ns);
}

static uint32_t count_cpus(const struct summary *summary, const struct filter *filter)
{
	uint32_t chosen = 0;

	for (size_t i = 0; i < ARRAY_SIZE(filter->cpu_mask); i++)
		chosen += __builtin_popcountll(filter->cpu_mask[i]);
	return filter->has_cpus && chosen < summary->nr_cpus ? chosen : summary->nr_cpus;
}

void comparison_add_obstacle(struct comparison *comparison, const char *format, ...)
{
	va_list args;

	comparison->obstacles =
		xreallocarray(comparison->obstacles, comparison->nr_obstacles + 1, sizeof(char *));
	va_start(args, format);
	comparison->obstacles[comparison->nr_obstacles++] = xvasprintf(format, args);
	va_end(args);
}

/* Has it a machine whose kernel was measured by a release that @knows sleeps, or does not? */
static bool has_machine(const struct summary *summary, bool knows)
{
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct capture_node *node =
			capture_node(summary->capture, summary->nodes[i].node);

		/* A ring file and a saved profiler do not tell their CPUs. */
		if (node->nr_cpus && !!node->types == knows)
			return !(summary->blind & CAPTURE_BLIND_KERNEL);
	}
	return false;
}

bool summary_predates_sleeps(const struct summary *summary)
{
	return has_machine(summary, false);
}

/* The types of its waits that the hook on the scheduler saw. */
static uint32_t types_seen_asleep(const struct summary *summary)
{
	uint32_t types = 0;

	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_site *site =
			capture_site(summary->capture, summary_row(summary, i)->site);

		if (site->flags & SITE_IS_SLEEP)
			types |= 1U << site->type;
	}
	return types;
}

/* Blindness is no obstacle if it hides none of the @types, or the same waits from both sides. */
static void check_sight(struct comparison *comparison, enum side side, uint32_t types)
{
	const struct summary *opposite = comparison->summaries[side == BEFORE ? AFTER : BEFORE];
	const uint32_t sleep_types = types_seen_asleep(opposite);
	const struct {
		uint32_t blind;
		uint32_t hidden_types;
		bool systematic;
		const char *text;
	} causes[] = {
		{ CAPTURE_BLIND_KERNEL, KONTEND_KERNEL_TYPES | sleep_types, true,
		  "alone lacks the kernel's side; record both as root, or neither" },
		{ KONTEND_BLIND_SPINLOCKS, 1U << KONTEND_LOCK_SPINLOCK, true,
		  "alone is partly blind to spinlocks; record both with one hook, or choose other locks with --type" },
		{ KONTEND_BLIND_RWSEM_SPINS, 1U << KONTEND_LOCK_RWSEM_WRITE, true,
		  "alone is blind to rwsems' spinning; see 'kontend doctor', or choose other locks with --type" },
		{ KONTEND_BLIND_SLEEPS, KONTEND_SLEEP_TYPES, false,
		  "is blind to the locks that only the scheduler shows; see 'kontend doctor', or choose other locks with --type" },
		{ CAPTURE_BLIND_APPLICATION, KONTEND_PROGRAM_TYPES, false,
		  "is partly blind to an application; record it again" },
		{ KONTEND_BLIND_CLOCK, KONTEND_TYPES_WITH(KONTEND_IS_KERNEL | KONTEND_IS_SLEEP),
		  false, "was timed by a clock that failed; record it again" },
		{ ~CAPTURE_BLIND_KNOWN, UINT32_MAX, false,
		  "is partly blind; a newer kontend can say why" },
	};
	uint32_t blind = comparison->summaries[side]->blind;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if ((blind & causes[i].blind) && (types & causes[i].hidden_types) &&
		    !(causes[i].systematic && (opposite->blind & causes[i].blind)))
			comparison_add_obstacle(comparison, "the capture %s %s", side_name(side),
						causes[i].text);
	}
	if (comparison->summaries[side]->asked_types &
	    comparison->summaries[side]->unmeasured_types & SLEEP_TYPE)
		comparison_add_obstacle(
			comparison,
			"the capture %s has no sleeps; record it again with --type sleep",
			side_name(side));
	if (side == AFTER && summary_predates_sleeps(comparison->summaries[AFTER]) &&
	    (types & sleep_types))
		comparison_add_obstacle(
			comparison,
			"the capture after is from a release that saw fewer types of lock; record it again, or choose others with --type");
}

struct comparison *comparison_new(const struct summary *before, const struct summary *after,
				  const struct query *query, const struct filter *filter)
{
	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	*comparison = (struct comparison){
		.summaries = { before, after },
		.capture = before->capture,
		.query = *query,
		.nr_cpus = { count_cpus(before, filter), count_cpus(after, filter) },
		.older_types_only = summary_predates_sleeps(before) && has_machine(after, true),
		.table.value_size = sizeof(struct comparison_row),
	};
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		struct ranking *ranking = ranking_new(comparison->summaries[side], query);

		for (size_t i = 0; i < ranking->nr_all_groups; i++)
			add_group(comparison, side, &ranking->groups[i]);
		ranking_free(ranking);
		check_sight(comparison, side, filter->type_mask ?: UINT32_MAX);
	}

	comparison->nr_rows = comparison->table.count;
	comparison->rows = xcalloc(comparison->nr_rows, sizeof(void *));
	for (size_t i = 0; i < comparison->nr_rows; i++) {
		struct comparison_row *row = intern_value(&comparison->table, i);

		row->growth_ns = comparison_rate(comparison, AFTER, row->stats[AFTER].wait_ns) -
				 comparison_rate(comparison, BEFORE, row->stats[BEFORE].wait_ns);
		comparison->rows[i] = row;
	}
	qsort(comparison->rows, comparison->nr_rows, sizeof(void *), largest_first);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (size_t i = 0; i < comparison->nr_rows; i++) {
		stats_clear(&comparison->rows[i]->stats[BEFORE]);
		stats_clear(&comparison->rows[i]->stats[AFTER]);
	}
	free(comparison->rows);
	for (size_t i = 0; i < comparison->nr_obstacles; i++)
		free(comparison->obstacles[i]);
	free(comparison->obstacles);
	intern_clear(&comparison->table);
	intern_clear(&comparison->labels);
	free(comparison);
}
