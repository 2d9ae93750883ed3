// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* What rows must share to be summed. */
struct group_key {
	uint32_t labels[NR_KEYS];
	uint32_t type;
	uint32_t named_by;
	uint32_t lock_name;
	uint32_t pod;
	uint32_t holder_state;
	uint32_t holder_cgroup;
};

struct tally {
	struct group group;
	uint32_t id;
	bool merged_instances;
	uint64_t longest_row_ns;
	uint64_t sort_value;
};

struct builder {
	struct ranking *ranking;
	struct intern tallies; /* by struct group_key */
	struct intern label_ids; /* by key and what its label is made from */
	struct intern instances;
};

/* Rows for which this is equal have the same label under @key. */
static uint64_t label_source(enum key key, const struct capture_site *site, uint32_t cpu)
{
	switch (key) {
	case KEY_LOCK:
	case KEY_ADDRESS:
		return site->lock;
	case KEY_TYPE:
		return site->type;
	case KEY_CALLER:
	case KEY_STACK:
		return site->stack;
	case KEY_THREAD:
	case KEY_PROCESS:
	case KEY_CGROUP:
		return (uint64_t)site->context << 32 | site->waiter;
	case KEY_CPU:
		return cpu;
	case KEY_HOLDER:
		return (uint64_t)site->holder_state << 32 | site->holder;
	case KEY_NODE:
		return site->node;
	case KEY_INTERVAL:
		return site->interval;
	case NR_KEYS:
		break;
	}
	abort();
}

static uint32_t label_id(struct builder *builder, enum key key, const struct summary_row *row)
{
	struct ranking *ranking = builder->ranking;
	const struct capture_site *site = capture_site(ranking->capture, row->site);
	const uint64_t source[] = { key, label_source(key, site, row->cpu) };
	bool added;
	uint32_t *id = intern_get(&builder->label_ids, source, sizeof(source), &added);

	if (added) {
		char *label = key_label(ranking->capture, key, row->site, row->cpu);

		*id = intern_add(&ranking->labels, label, strlen(label));
		free(label);
	}
	return *id;
}

static struct group_key group_key(struct builder *builder, const struct summary_row *row)
{
	const struct capture *capture = builder->ranking->capture;
	const struct query *query = &builder->ranking->query;
	const struct capture_site *site = capture_site(capture, row->site);
	const struct capture_lock *lock = capture_lock(capture, site->lock);
	struct group_key key = { .type = site->type };

	for (size_t i = 0; i < query->nr_keys; i++) {
		key.labels[i] = label_id(builder, query->keys[i], row);
		if (query->keys[i] == KEY_LOCK || query->keys[i] == KEY_ADDRESS) {
			key.named_by = lock->named_by;
			key.lock_name = lock->name;
		} else if (query->keys[i] == KEY_CGROUP) {
			key.pod = capture_task(capture, site->waiter)->pod;
		} else if (query->keys[i] == KEY_HOLDER) {
			key.holder_state = site->holder_state;
			key.holder_cgroup = capture_task(capture, site->holder)->cgroup;
		}
	}
	return key;
}

static void count_instance(struct builder *builder, struct tally *tally, uint32_t site_id)
{
	const struct capture *capture = builder->ranking->capture;
	const struct capture_site *site = capture_site(capture, site_id);
	uint64_t address = capture_lock(capture, site->lock)->address;
	const uint64_t instance[] = { tally->id, capture_node(capture, site->node)->name, address };
	bool added;

	intern_get(&builder->instances, instance, sizeof(instance), &added);
	tally->merged_instances |= !address;
	tally->group.instances = tally->merged_instances ? 0 : tally->group.instances + added;
}

/* Returns the id of the row's tally. */
static uint32_t add_row(struct builder *builder, const struct summary_row *row)
{
	struct ranking *ranking = builder->ranking;
	struct group_key key = group_key(builder, row);
	bool added;
	struct tally *tally = intern_get(&builder->tallies, &key, sizeof(key), &added);

	if (added) {
		tally->id = builder->tallies.count - 1;
		tally->group.type = key.type;
		for (size_t i = 0; i < ranking->query.nr_keys; i++)
			tally->group.labels[i] = intern_key(&ranking->labels, key.labels[i], NULL);
	}
	if (added || row->stats.wait_ns > tally->longest_row_ns) {
		tally->longest_row_ns = row->stats.wait_ns;
		tally->group.site = row->site;
		tally->group.cpu = row->cpu;
	}
	stats_merge(&tally->group.stats, &row->stats);
	count_instance(builder, tally, row->site);
	return tally->id;
}

static uint64_t sort_value(const struct stats *stats, enum sort sort)
{
	switch (sort) {
	case SORT_COUNT:
		return stats->count;
	case SORT_MEAN:
		return stats->count ? stats->wait_ns / stats->count : 0;
	case SORT_P50:
		return stats_percentile(stats, 50);
	case SORT_P99:
		return stats_percentile(stats, 99);
	case SORT_MAX:
		return stats->max_ns;
	case SORT_SPIN:
		return stats->spin_ns;
	case SORT_BLOCKED:
		return stats->wait_ns - stats->spin_ns;
	default:
		return stats->wait_ns;
	}
}

/* Ties go by name, so that equal rows keep their places from one refresh to the next. */
static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = *(const struct tally *const *)left;
	const struct tally *b = *(const struct tally *const *)right;

	if (a->sort_value != b->sort_value)
		return a->sort_value < b->sort_value ? 1 : -1;
	if (a->group.stats.wait_ns != b->group.stats.wait_ns)
		return a->group.stats.wait_ns < b->group.stats.wait_ns ? 1 : -1;
	for (size_t i = 0; i < NR_KEYS && a->group.labels[i]; i++) {
		int order = strverscmp(a->group.labels[i], b->group.labels[i]);

		if (order)
			return order;
	}
	return (a->id > b->id) - (a->id < b->id);
}

/* Move the tallies' groups into the ranking, in order. */
static void sort_groups(struct builder *builder)
{
	struct ranking *ranking = builder->ranking;
	size_t count = builder->tallies.count, limit = ranking->query.limit;
	struct tally **order = xcalloc(count, sizeof(void *));
	uint32_t *places = xcalloc(count, sizeof(*places));

	for (size_t i = 0; i < count; i++) {
		order[i] = intern_value(&builder->tallies, i);
		order[i]->sort_value = sort_value(&order[i]->group.stats, ranking->query.sort);
	}
	qsort(order, count, sizeof(void *), compare_tallies);

	ranking->groups = xcalloc(count, sizeof(*ranking->groups));
	ranking->nr_all_groups = count;
	ranking->nr_groups = limit && limit < count ? limit : count;
	for (size_t i = 0; i < count; i++) {
		ranking->groups[i] = order[i]->group;
		places[order[i]->id] = i;
	}
	for (size_t i = 0; i < summary_nr_rows(ranking->summary); i++)
		ranking->row_groups[i] = places[ranking->row_groups[i]];
	free(places);
	free(order);
}

struct ranking *ranking_new(const struct summary *summary, const struct query *query)
{
	struct ranking *ranking = xcalloc(1, sizeof(*ranking));
	struct builder builder = {
		.ranking = ranking,
		.tallies.value_size = sizeof(struct tally),
		.label_ids.value_size = sizeof(uint32_t),
	};

	ranking->summary = summary;
	ranking->capture = summary->capture;
	ranking->query = *query;
	ranking->row_groups = xcalloc(summary_nr_rows(summary), sizeof(*ranking->row_groups));
	for (size_t i = 0; i < summary_nr_rows(summary); i++)
		ranking->row_groups[i] = add_row(&builder, summary_row(summary, i));
	intern_clear(&builder.label_ids);
	intern_clear(&builder.instances);
	sort_groups(&builder);
	intern_clear(&builder.tallies);
	return ranking;
}

void ranking_free(struct ranking *ranking)
{
	if (!ranking)
		return;
	for (size_t i = 0; i < ranking->nr_all_groups; i++)
		stats_clear(&ranking->groups[i].stats);
	intern_clear(&ranking->labels);
	free(ranking->row_groups);
	free(ranking->groups);
	free(ranking);
}

struct summary_slot ranking_omitted(const struct ranking *ranking)
{
	struct summary_slot sum = { 0 };

	for (size_t i = ranking->nr_groups; i < ranking->nr_all_groups; i++) {
		sum.count += ranking->groups[i].stats.count;
		sum.wait_ns += ranking->groups[i].stats.wait_ns;
		sum.spin_ns += ranking->groups[i].stats.spin_ns;
	}
	return sum;
}

const struct group *ranking_group_of(const struct ranking *ranking, size_t index)
{
	return &ranking->groups[ranking->row_groups[index]];
}
