// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define NO_GROUP UINT32_MAX

/* What rows must share to be summed. */
struct group_key {
	uint32_t type;
	uint32_t texts[NR_KEYS]; /* for each of the query's keys, an id from text_id() */
};

/* A group while it is being summed. */
struct draft {
	struct group group;
	uint32_t id;
	bool merged_instances;
	uint64_t longest_row_ns;
	uint64_t sort_value;
	const char *labels[];
};

struct builder {
	struct ranking *ranking;
	struct intern drafts; /* by struct group_key */
	struct intern text_ids; /* by key and struct key_value */
	struct intern instances;
};

/* Append @text and its NUL to the @size bytes at @bytes, which move. */
static char *append_string(char *bytes, size_t *size, const char *text)
{
	size_t length = strlen(text) + 1;

	bytes = xreallocarray(bytes, *size + length, 1);
	memcpy(bytes + *size, text, length);
	*size += length;
	return bytes;
}

/*
 * Intern the label of @value, followed by its detail and fields, and by the same of the implied
 * key. Rows that differ in any of these get different ids. The entry reads as the label.
 */
static uint32_t add_text(struct ranking *ranking, const struct key_info *key,
			 struct key_value value)
{
	char *bytes = NULL;
	size_t size = 0;
	uint32_t id;

	for (; key; key = key->implies) {
		char *label = key->label(ranking->capture, value);
		char *detail = key->detail ? key->detail(ranking->capture, value) : NULL;

		bytes = append_string(bytes, &size, label);
		bytes = append_string(bytes, &size, detail ?: "");
		free(label);
		free(detail);
		for (const struct key_field *field = key->fields; field->name; field++)
			bytes = append_string(bytes, &size, field->text(ranking->capture, value));
	}
	id = intern_add(&ranking->labels, bytes, size);
	free(bytes);
	return id;
}

static uint32_t text_id(struct builder *builder, enum key key, const struct capture_row *row)
{
	struct key_value value = key_value(builder->ranking->capture, key, row->site, row->cpu);
	const uint32_t source[] = { key, value.id, value.state, value.throttled_by };
	bool added;
	uint32_t *id = intern_get(&builder->text_ids, source, sizeof(source), &added);

	if (added)
		*id = add_text(builder->ranking, &key_table[key], value);
	return *id;
}

static bool is_of_holds(const struct ranking *ranking)
{
	return ranking->rows == &ranking->summary->holds;
}

static struct group_key group_key(struct builder *builder, const struct capture_row *row)
{
	const struct query *query = &builder->ranking->query;
	struct group_key key = { .type = capture_site(builder->ranking->capture, row->site)->type };

	if (is_of_holds(builder->ranking))
		key.type = lock_family(key.type);
	for (size_t i = 0; i < query->nr_keys; i++)
		key.texts[i] = text_id(builder, query->keys[i], row);
	return key;
}

static void count_instance(struct builder *builder, struct draft *draft, uint32_t site_id)
{
	const struct capture *capture = builder->ranking->capture;
	const struct capture_site *site = capture_site(capture, site_id);
	const struct capture_lock *lock = capture_lock(capture, site->lock);
	const uint64_t instance[] = { draft->id, capture_node(capture, site->node)->name,
				      lock->address, lock->pid, lock->memory };
	bool added;

	intern_get(&builder->instances, instance, sizeof(instance), &added);
	draft->merged_instances |= !lock->address;
	draft->group.instances = draft->merged_instances ? 0 : draft->group.instances + added;
}

/* Returns the id of the row's draft. */
static uint32_t add_row(struct builder *builder, const struct capture_row *row)
{
	struct ranking *ranking = builder->ranking;
	struct group_key key = group_key(builder, row);
	bool added;
	struct draft *draft =
		intern_get(&builder->drafts, &key,
			   sizeof(key.type) + ranking->query.nr_keys * sizeof(*key.texts), &added);

	if (added) {
		draft->id = builder->drafts.count - 1;
		draft->group.type = key.type;
		draft->group.labels = draft->labels;
		for (size_t i = 0; i < ranking->query.nr_keys; i++)
			draft->group.labels[i] = intern_key(&ranking->labels, key.texts[i], NULL);
	}
	if (added || row->stats.wait_ns > draft->longest_row_ns) {
		draft->longest_row_ns = row->stats.wait_ns;
		draft->group.site = row->site;
		draft->group.cpu = row->cpu;
	}
	stats_merge(&draft->group.stats, &row->stats);
	count_instance(builder, draft, row->site);
	return draft->id;
}

/* Ties go by name, so that equal rows keep their places from one refresh to the next. */
static int compare_drafts(const void *left, const void *right)
{
	const struct draft *a = *(const struct draft *const *)left;
	const struct draft *b = *(const struct draft *const *)right;

	if (a->sort_value != b->sort_value)
		return a->sort_value < b->sort_value ? 1 : -1;
	if (a->group.stats.wait_ns != b->group.stats.wait_ns)
		return a->group.stats.wait_ns < b->group.stats.wait_ns ? 1 : -1;
	for (size_t i = 0; a->group.labels[i]; i++) {
		int order = strverscmp(a->group.labels[i], b->group.labels[i]);

		if (order)
			return order;
	}
	return (a->id > b->id) - (a->id < b->id);
}

static size_t label_list_bytes(const struct query *query)
{
	return (query->nr_keys + 1) * sizeof(char *);
}

/* Move the builder's groups into the ranking, in order. */
static void sort_groups(struct builder *builder)
{
	struct ranking *ranking = builder->ranking;
	size_t count = builder->drafts.count, limit = ranking->query.limit;
	struct draft **order = xcalloc(count, sizeof(void *));
	uint32_t *places = xcalloc(count, sizeof(*places));

	for (size_t i = 0; i < count; i++) {
		order[i] = intern_value(&builder->drafts, i);
		order[i]->sort_value = figure_value(ranking->query.sort, &order[i]->group.stats);
	}
	qsort(order, count, sizeof(void *), compare_drafts);

	ranking->groups = xcalloc(count, sizeof(*ranking->groups));
	ranking->label_lists = xcalloc(count, label_list_bytes(&ranking->query));
	ranking->nr_all_groups = count;
	ranking->nr_groups = limit && limit < count ? limit : count;
	for (size_t i = 0; i < count; i++) {
		ranking->groups[i] = order[i]->group;
		ranking->groups[i].labels =
			memcpy(ranking->label_lists + i * (ranking->query.nr_keys + 1),
			       order[i]->labels, label_list_bytes(&ranking->query));
		places[order[i]->id] = i;
	}
	for (size_t i = 0; i < row_table_count(ranking->rows); i++) {
		if (ranking->row_groups[i] != NO_GROUP)
			ranking->row_groups[i] = places[ranking->row_groups[i]];
	}
	free(places);
	free(order);
}

static bool has_group(const struct ranking *ranking, const struct capture_row *row)
{
	return !stats_is_empty(&row->stats) &&
	       (!is_of_holds(ranking) || capture_site(ranking->capture, row->site)->lock);
}

static struct ranking *rank(const struct summary *summary, const struct row_table *rows,
			    const struct query *query)
{
	struct ranking *ranking = xcalloc(1, sizeof(*ranking));
	struct builder builder = {
		.ranking = ranking,
		.drafts.value_size = sizeof(struct draft) + label_list_bytes(query),
		.text_ids.value_size = sizeof(uint32_t),
	};

	ranking->summary = summary;
	ranking->capture = summary->capture;
	ranking->query = *query;
	ranking->rows = rows;
	ranking->row_groups = xcalloc(row_table_count(rows), sizeof(*ranking->row_groups));
	for (size_t i = 0; i < row_table_count(rows); i++) {
		const struct capture_row *row = row_table_row(rows, i);

		ranking->row_groups[i] = has_group(ranking, row) ? add_row(&builder, row) :
								   NO_GROUP;
	}
	intern_clear(&builder.text_ids);
	intern_clear(&builder.instances);
	sort_groups(&builder);
	intern_clear(&builder.drafts);
	return ranking;
}

struct ranking *ranking_new(const struct summary *summary, const struct query *query)
{
	return rank(summary, &summary->rows, query);
}

struct ranking *ranking_of_holds(const struct summary *summary, const struct query *query)
{
	return rank(summary, &summary->holds, query);
}

void ranking_free(struct ranking *ranking)
{
	if (!ranking)
		return;
	for (size_t i = 0; i < ranking->nr_all_groups; i++)
		stats_clear(&ranking->groups[i].stats);
	intern_clear(&ranking->labels);
	free(ranking->label_lists);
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
	uint32_t place = ranking->row_groups[index];

	return place == NO_GROUP ? NULL : &ranking->groups[place];
}
