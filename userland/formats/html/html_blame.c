// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/html/html_blame.h"

#include <string.h>

#include "analysis/blame_graph.h"
#include "analysis/explanation.h"
#include "capture/labels.h"
#include "formats/html/html_text.h"
#include "formats/table_cells.h"
#include "util/alloc.h"

struct blame_page {
	struct json *json;
	const struct summary *summary;
	const struct capture *capture;
	/* Each is written once, and referred to by index. */
	struct intern names;
	struct intern actors;
	struct intern sites;
};

/* A waiter or a holder. All but @tid are names. */
struct actor {
	uint32_t thread;
	uint32_t process;
	uint32_t program;
	uint32_t tid;
};

/* Frees @name. */
static uint32_t add_name(struct blame_page *page, char *name)
{
	uint32_t id = intern_add(&page->names, name, strlen(name));

	free(name);
	return id;
}

/* The same for what belongs to the machine of @site. */
static uint32_t add_local_name(struct blame_page *page, uint32_t site, char *name)
{
	if (summary_has_several_names(page->summary)) {
		char *node = key_label(page->capture, KEY_NODE, site, 0);

		xappendf(&name, " on %s", node);
		free(node);
	}
	return add_name(page, name);
}

/* @key is KEY_THREAD or KEY_HOLDER. What is no thread is its own process and program. */
static uint32_t add_actor(struct blame_page *page, uint32_t site, enum key key)
{
	const struct capture *capture = page->capture;
	uint32_t id = key_value(capture, key, site, 0).id;
	const struct capture_task *task = capture_task(capture, id);
	uint32_t comm = task->process_comm ?: task->comm;
	uint32_t name = add_local_name(page, site, key_label(capture, key, site, 0));
	struct actor actor = { name, name, name, task->tid };

	if ((task->pid || task_is_merged(task)) && comm) {
		actor.process = add_local_name(page, site, task_label(capture, comm, task->pid));
		actor.program = add_name(page, string_label(capture, comm));
	}
	return intern_add(&page->actors, &actor, sizeof(actor));
}

static uint32_t add_lock(struct blame_page *page, uint32_t site)
{
	const struct capture *capture = page->capture;
	const char *object = capture_string(
		capture, capture_lock(capture, capture_site(capture, site)->lock)->object);
	char *name = site_cell(capture, KEY_LOCK, site, 0);

	if (*object && strcmp(object, name) != 0)
		xappendf(&name, " of %s", object);
	return add_local_name(page, site, name);
}

/* Its first word is the state. */
static uint32_t add_state(struct blame_page *page, uint32_t site, bool with_cgroup)
{
	const struct capture_site *entry = capture_site(page->capture, site);
	char *state = xasprintf("%s", holder_state_name(entry->holder_state));

	if (entry->throttled_by && with_cgroup)
		xappendf(&state, " by %s", capture_string(page->capture, entry->throttled_by));
	return add_name(page, state);
}

/* [row, step, wait_ns, actor, lock], and to a holder also [state, closes a cycle]. */
static void put_edge(struct blame_page *page, const struct blame_edge *edge)
{
	struct json *json = page->json;
	bool to_holder = edge->step % 2;

	json_newline(json);
	json_array_begin(json, NULL);
	json_uint(json, NULL, edge->group);
	json_uint(json, NULL, edge->step);
	json_uint(json, NULL, edge->wait_ns);
	if (edge->fold == FOLD_NOTHING)
		json_uint(json, NULL,
			  add_actor(page, edge->site, to_holder ? KEY_HOLDER : KEY_THREAD));
	else
		json_null(json, NULL);
	if (edge->fold != FOLD_THREAD_AND_LOCK)
		json_uint(json, NULL, add_lock(page, edge->site));
	else
		json_null(json, NULL);
	if (to_holder) {
		json_uint(json, NULL, add_state(page, edge->site, edge->fold == FOLD_NOTHING));
		json_uint(json, NULL, edge->closes_cycle);
	}
	json_array_end(json);
}

static void put_edges(struct blame_page *page, const struct ranking *ranking)
{
	size_t count;
	struct blame_edge *edges = blame_graph_edges(ranking, &count);

	json_array_begin(page->json, "edges");
	for (size_t i = 0; i < count; i++)
		put_edge(page, &edges[i]);
	json_array_end(page->json);
	free(edges);
}

static void put_site_index(struct blame_page *page, const char *key, uint32_t site)
{
	json_uint(page->json, key, intern_add(&page->sites, &site, sizeof(site)));
}

static void put_mark(struct blame_page *page, const char *key, const struct stall *stall,
		     const struct stall_mark *mark)
{
	static const char *const kinds[] = {
		[MARK_EVENT] = "event", [MARK_SEEN] = "seen", [MARK_OPEN] = "open",
		[MARK_ROW] = "row",	[MARK_LOOK] = "look",
	};
	struct json *json = page->json;

	json_newline(json);
	json_object_begin(json, key);
	put_site_index(page, "site", mark->site);
	json_string(json, "kind", kinds[mark->kind]);
	json_int(json, "from", mark->from_ns - stall->from_ns);
	json_int(json, "to", mark->to_ns - stall->from_ns);
	if (mark->start_is_unknown)
		json_bool(json, "older", true);
	json_object_end(json);
}

static void put_site(struct blame_page *page, const struct stall *stall, uint32_t site)
{
	const struct capture *capture = page->capture;
	const struct capture_site *entry = capture_site(capture, site);
	struct json *json = page->json;
	size_t link = 0;

	while (link < stall->chain_length && !sites_share_lock(capture, site, stall->chain[link]))
		link++;
	json_newline(json);
	json_object_begin(json, NULL);
	json_uint(json, "waiter", add_actor(page, site, KEY_THREAD));
	json_uint(json, "lock", add_lock(page, site));
	/* The first link of the chain that has this very lock; past its end if none has. */
	json_uint(json, "link", link);
	json_uint(json, "caller", add_name(page, key_label(capture, KEY_CALLER, site, 0)));
	if (site_has_holder(capture, site)) {
		json_uint(json, "holder", add_actor(page, site, KEY_HOLDER));
		json_uint(json, "state", add_state(page, site, true));
		json_bool(json, "from_start", holder_is_from_start(capture, entry));
	}
	if (entry->holder_stack)
		json_uint(json, "holder_caller",
			  add_name(page, key_label(capture, KEY_HOLDER_CALLER, site, 0)));
	json_object_end(json);
}

/* The times of its marks count from the start of the picture. */
static void put_stall(struct blame_page *page, const struct stall *stall)
{
	struct json *json = page->json;

	json_object_begin(json, "stall");
	json_uint(json, "start_ms", stall->worst.from_ns / NS_PER_MS);
	json_uint(json, "span_ns", stall->to_ns - stall->from_ns);
	json_uint(json, "omitted", stall->nr_omitted);
	json_uint(json, "forgotten_ns", stall->forgotten_ns);
	json_uint(json, "unplaced_ns", stall->unplaced_ns);
	json_bool(json, "lacks_events", stall->lacks_events);
	put_mark(page, "worst", stall, &stall->worst);
	json_array_begin(json, "chain");
	for (size_t i = 0; i < stall->chain_length; i++)
		put_site_index(page, NULL, stall->chain[i]);
	json_array_end(json);
	json_array_begin(json, "marks");
	for (size_t i = 0; i < stall->nr_marks; i++)
		put_mark(page, NULL, stall, &stall->marks[i]);
	json_array_end(json);
	json_array_begin(json, "sites");
	for (uint32_t i = 0; i < page->sites.count; i++)
		put_site(page, stall, *(const uint32_t *)intern_key(&page->sites, i, NULL));
	json_array_end(json);
	json_object_end(json);
}

static void put_actors(struct blame_page *page)
{
	struct json *json = page->json;

	json_newline(json);
	json_array_begin(json, "actors");
	for (uint32_t i = 0; i < page->actors.count; i++) {
		const struct actor *actor = intern_key(&page->actors, i, NULL);

		json_array_begin(json, NULL);
		json_uint(json, NULL, actor->thread);
		json_uint(json, NULL, actor->process);
		json_uint(json, NULL, actor->program);
		json_uint(json, NULL, actor->tid);
		json_array_end(json);
	}
	json_array_end(json);
}

void html_blame_write(struct json *json, const struct ranking *ranking, const struct stall *stall)
{
	struct blame_page page = { .json = json,
				   .summary = ranking->summary,
				   .capture = ranking->capture };

	put_edges(&page, ranking);
	if (stall)
		put_stall(&page, stall);
	put_actors(&page);
	put_and_clear(json, "names", &page.names);
	intern_clear(&page.actors);
	intern_clear(&page.sites);
}
