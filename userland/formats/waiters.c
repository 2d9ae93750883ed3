// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/waiters.h"

#include <stdlib.h>
#include <string.h>

#include "capture/cgroup_path.h"
#include "capture/labels.h"
#include "formats/table_cells.h"
#include "formats/site_json.h"
#include "formats/stack_text.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

#define JSON_VERSION 1
#define INDENT 2
#define STACK_INDENT 6
#define MAX_INDENT 40

struct page {
	FILE *out;
	const struct wait_graph *graph;
	bool all_stacks;
};

static const struct capture_site *site_of(const struct wait_graph *graph,
					  const struct wait_node *node)
{
	return capture_site(graph->capture, node->waiter.site);
}

static void print_cell(const struct page *page, const char *before, enum key key,
		       const struct wait_node *node)
{
	char *cell = site_cell(page->graph->capture, key, node->waiter.site, node->waiter.cpu);

	fputs(before, page->out);
	escape_print(page->out, cell, 0);
	free(cell);
}

static bool blocks_others(const struct wait_node *node)
{
	const struct wait_node *behind = node->first_behind;

	while (behind && !behind->shown)
		behind = behind->next_behind;
	return behind || node->cycle;
}

/* A wait, and under it those that it holds up. */
static void print_wait(const struct page *page, const struct wait_node *node, int indent)
{
	const struct capture *capture = page->graph->capture;
	const struct capture_site *site = site_of(page->graph, node);
	const char *cgroup = capture_string(capture, capture_task(capture, site->waiter)->cgroup);
	const struct capture_lock *lock = capture_lock(capture, site->lock);
	bool is_holder = blocks_others(node);

	fprintf(page->out, "%*s", indent, "");
	print_cell(page, "", KEY_THREAD, node);
	if (is_holder && cgroup_path_tells(cgroup)) {
		print_cell(page, " (in ", KEY_CGROUP, node);
		fputc(')', page->out);
	}
	if (node->waiter.elapsed_ns == CAPTURE_ELAPSED_UNKNOWN)
		fputs(" has waited an unknown time", page->out);
	else
		fprintf(page->out, " has waited %s", elapsed_text(&node->waiter).text);
	print_cell(page, " for ", KEY_TYPE, node);
	if (lock->named_by > NAMED_BY_CALLER)
		print_cell(page, " ", KEY_LOCK, node);
	if (lock->object && lock->object != lock->name)
		print_cell(page, " of ", KEY_OBJECT, node);
	print_cell(page, " in ", KEY_CALLER, node);
	if (node->cycle && site->holder_state == KONTEND_HOLDER_PROCESS)
		print_cell(page, ", held by the process ", KEY_PROCESS, node->ahead);
	else if (node->cycle)
		print_cell(page, ", held by ", KEY_THREAD, node->ahead);
	fputc('\n', page->out);
	if (is_holder || page->all_stacks)
		stack_text_write(page->out, capture, site->stack, indent + STACK_INDENT);

	if (indent < MAX_INDENT)
		indent += INDENT;
	for (node = node->first_behind; node; node = node->next_behind)
		if (node->shown)
			print_wait(page, node, indent);
}

static bool starts_cycle(const struct wait_node *node)
{
	return node->shown && node->cycle == node;
}

static bool starts_possible_deadlock(const struct wait_node *node)
{
	return starts_cycle(node) && node->lasts && !node->deadlocked;
}

static void print_cycle(const struct page *page, const struct wait_node *first)
{
	const struct wait_node *node = first;

	if (first->deadlocked)
		fputs("\nDEADLOCK, the same in two scans:\n", page->out);
	else if (first->lasts)
		fputs("\nA possible deadlock: the same in two scans, but another thread may release a file lock:\n",
		      page->out);
	else
		fputs("\nA cycle that only one scan saw; look again:\n", page->out);
	do {
		print_wait(page, node, INDENT);
		node = node->ahead;
	} while (node != first);
}

static void print_holder(const struct page *page, const struct wait_node *node)
{
	uint8_t state = site_of(page->graph, node)->holder_state;

	if (state == KONTEND_HOLDER_UNKNOWN) {
		fputs("\nBehind an unknown holder:\n", page->out);
		return;
	}
	print_cell(page, "\nBehind ", KEY_HOLDER, node);
	fputs(":\n", page->out);
	stack_text_write(page->out, page->graph->capture, node->waiter.holder_stack, STACK_INDENT);
}

/* The waits whose holder waits for nothing, under a heading for each holder. */
static void print_by_holder(const struct page *page)
{
	const struct wait_graph *graph = page->graph;
	struct intern holders = { 0 };
	uint32_t *groups = xcalloc(graph->count, sizeof(*groups));

	for (size_t i = 0; i < graph->count; i++) {
		const struct capture_site *site = site_of(graph, &graph->nodes[i]);
		uint32_t key[] = { site->holder, site->holder ? 0 : site->holder_state };

		if (graph->nodes[i].shown && !graph->nodes[i].ahead)
			groups[i] = intern_add(&holders, key, sizeof(key)) + 1;
	}
	for (size_t first = 0, group = 1; first < graph->count; first++) {
		if (groups[first] != group)
			continue;
		print_holder(page, &graph->nodes[first]);
		for (size_t i = first; i < graph->count; i++)
			if (groups[i] == group)
				print_wait(page, &graph->nodes[i], INDENT);
		group++;
	}
	intern_clear(&holders);
	free(groups);
}

void waiters_write_text(FILE *out, const struct wait_graph *graph, bool all_stacks)
{
	const struct page page = { out, graph, all_stacks };
	size_t shown = 0, deadlocks = 0, possible = 0;

	for (size_t i = 0; i < graph->count; i++) {
		shown += graph->nodes[i].shown;
		deadlocks += starts_cycle(&graph->nodes[i]) && graph->nodes[i].deadlocked;
		possible += starts_possible_deadlock(&graph->nodes[i]);
	}
	if (shown)
		fprintf(out, "%s thread%s blocked on a lock", format_count(shown).text,
			plural(shown));
	else
		fprintf(out, "No %sthread is blocked on a lock", graph->count ? "matching " : "");
	if (deadlocks)
		fprintf(out, ", %zu deadlock%s", deadlocks, plural(deadlocks));
	if (possible)
		fprintf(out, ", %zu possible deadlock%s", possible, plural(possible));
	fputc('\n', out);

	for (size_t i = 0; i < graph->count; i++)
		if (starts_cycle(&graph->nodes[i]))
			print_cycle(&page, &graph->nodes[i]);
	print_by_holder(&page);
}

/* The holders that @node is behind, nearest first, once round a cycle. */
static void json_chain(struct json *json, const char *key, const struct wait_graph *graph,
		       const struct wait_node *node)
{
	const struct wait_node *entry = NULL;

	json_array_begin(json, key);
	while (node && site_of(graph, node)->holder) {
		/* Of a process that holds a lock, this is the thread that closes the cycle. */
		char *label =
			node->ahead ?
				key_label(graph->capture, KEY_THREAD, node->ahead->waiter.site, 0) :
				key_label(graph->capture, KEY_HOLDER, node->waiter.site, 0);

		json_string(json, NULL, label);
		free(label);
		if (!entry && node->cycle)
			entry = node;
		node = node->ahead == entry ? NULL : node->ahead;
	}
	json_array_end(json);
}

void waiters_write_json(FILE *out, const struct wait_graph *graph)
{
	struct json json = { .out = out };

	json_object_begin(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_array_begin(&json, "waiters");
	for (const struct wait_node *node = graph->nodes; node != graph->nodes + graph->count;
	     node++) {
		if (!node->shown)
			continue;
		json_newline(&json);
		json_object_begin(&json, NULL);
		site_json_waiter(&json, graph->capture, &node->waiter, false);
		json_chain(&json, "chain", graph, node);
		json_bool(&json, "deadlocked", node->deadlocked);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_array_begin(&json, "deadlocks");
	for (size_t i = 0; i < graph->count; i++)
		if (starts_cycle(&graph->nodes[i]) && graph->nodes[i].deadlocked)
			json_chain(&json, NULL, graph, &graph->nodes[i]);
	json_array_end(&json);
	json_array_begin(&json, "possible_deadlocks");
	for (size_t i = 0; i < graph->count; i++)
		if (starts_possible_deadlock(&graph->nodes[i]))
			json_chain(&json, NULL, graph, &graph->nodes[i]);
	json_array_end(&json);
	json_object_end(&json);
}
