// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/wait_graph.h"

#include <stdlib.h>

#include "util/alloc.h"

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct wait_graph *graph = container_of(sink, struct wait_graph, sink);

	graph->nodes =
		xgrow(graph->nodes, &graph->capacity, graph->count + 1, sizeof(*graph->nodes));
	graph->nodes[graph->count++].waiter = *waiter;
	return 0;
}

void wait_graph_init(struct wait_graph *graph, const struct capture *capture)
{
	*graph = (struct wait_graph){
		.sink.waiter = add_waiter,
		.capture = capture,
		.by_tid.value_size = sizeof(struct wait_node *),
	};
}

void wait_graph_destroy(struct wait_graph *graph)
{
	free(graph->nodes);
	intern_clear(&graph->by_tid);
}

static uint32_t waiter_tid(const struct wait_graph *graph, const struct wait_node *node)
{
	return capture_task(graph->capture, capture_site(graph->capture, node->waiter.site)->waiter)
		->tid;
}

static uint32_t holder_tid(const struct wait_graph *graph, const struct wait_node *node)
{
	return capture_task(graph->capture, capture_site(graph->capture, node->waiter.site)->holder)
		->tid;
}

/* Threads outside our pid namespace all have the id 0, so that id finds no node. */
static struct wait_node *find(const struct wait_graph *graph, uint32_t tid)
{
	struct wait_node **node = tid ? intern_find(&graph->by_tid, &tid, sizeof(tid)) : NULL;

	return node ? *node : NULL;
}

static int compare_nodes(const void *left, const void *right, void *graph)
{
	const struct wait_node *a = left, *b = right;
	uint32_t a_tid = waiter_tid(graph, a), b_tid = waiter_tid(graph, b);

	if (a->waiter.elapsed_ns != b->waiter.elapsed_ns)
		return a->waiter.elapsed_ns > b->waiter.elapsed_ns ? -1 : 1;
	return a_tid < b_tid ? -1 : a_tid > b_tid;
}

/* Each node has at most one ahead of it, so a walk that meets a node twice is in a cycle. */
static bool find_cycles(struct wait_graph *graph)
{
	bool found = false;

	for (size_t visit = 1; visit <= graph->count; visit++) {
		struct wait_node *node = &graph->nodes[visit - 1];

		for (; node && !node->visit; node = node->ahead)
			node->visit = visit;
		if (!node || node->visit != visit)
			continue;
		for (struct wait_node *member = node; member && !member->cycle;
		     member = member->ahead)
			member->cycle = node;
		found = true;
	}
	return found;
}

bool wait_graph_link(struct wait_graph *graph)
{
	bool cycles;

	if (!graph->count)
		return false;
	qsort_r(graph->nodes, graph->count, sizeof(*graph->nodes), compare_nodes, graph);
	for (size_t i = 0; i < graph->count; i++) {
		uint32_t tid = waiter_tid(graph, &graph->nodes[i]);
		struct wait_node **slot = intern_get(&graph->by_tid, &tid, sizeof(tid), NULL);

		*slot = &graph->nodes[i];
	}
	for (size_t i = 0; i < graph->count; i++)
		graph->nodes[i].ahead = find(graph, holder_tid(graph, &graph->nodes[i]));
	cycles = find_cycles(graph);
	for (size_t i = graph->count; i--;) {
		struct wait_node *node = &graph->nodes[i];

		if (!node->ahead || node->cycle)
			continue;
		node->next_behind = node->ahead->first_behind;
		node->ahead->first_behind = node;
	}
	return cycles;
}

static bool unchanged(const struct wait_graph *graph, const struct wait_node *node,
		      const struct wait_graph *earlier)
{
	const struct wait_node *before = find(earlier, waiter_tid(graph, node));

	return before && before->waiter.wait_id == node->waiter.wait_id &&
	       holder_tid(earlier, before) == holder_tid(graph, node);
}

void wait_graph_confirm(struct wait_graph *graph, const struct wait_graph *earlier)
{
	for (size_t i = 0; i < graph->count; i++)
		graph->nodes[i].deadlocked = graph->nodes[i].cycle == &graph->nodes[i];
	for (size_t i = 0; i < graph->count; i++)
		if (graph->nodes[i].cycle && !unchanged(graph, &graph->nodes[i], earlier))
			graph->nodes[i].cycle->deadlocked = false;
	for (size_t i = 0; i < graph->count; i++)
		if (graph->nodes[i].cycle)
			graph->nodes[i].deadlocked = graph->nodes[i].cycle->deadlocked;
}

void wait_graph_show(struct wait_node *node)
{
	for (; node && !node->shown; node = node->ahead)
		node->shown = true;
}
