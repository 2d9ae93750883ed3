// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/wait_graph.h"

#include <stdlib.h>

#include "util/alloc.h"

/* The waiters of one process. */
struct process {
	struct wait_node *first;
	uint32_t nr_waiters;
	uint32_t nr_stuck;
	uint32_t nr_threads;
	bool is_counted;
};

static int add_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct wait_graph *graph = container_of(sink, struct wait_graph, sink);

	graph->nodes =
		xgrow(graph->nodes, &graph->capacity, graph->count + 1, sizeof(*graph->nodes));
	graph->nodes[graph->count++] = (struct wait_node){ .waiter = *waiter };
	return 0;
}

void wait_graph_init(struct wait_graph *graph, const struct capture *capture,
		     uint32_t (*count_threads)(uint32_t pid))
{
	*graph = (struct wait_graph){
		.sink.waiter = add_waiter,
		.capture = capture,
		.count_threads = count_threads,
		.by_tid.value_size = sizeof(struct wait_node *),
		.by_pid.value_size = sizeof(struct process),
	};
}

void wait_graph_destroy(struct wait_graph *graph)
{
	free(graph->nodes);
	intern_clear(&graph->by_tid);
	intern_clear(&graph->by_pid);
}

static const struct capture_site *site_of(const struct wait_graph *graph,
					  const struct wait_node *node)
{
	return capture_site(graph->capture, node->waiter.site);
}

static uint32_t waiter_tid(const struct wait_graph *graph, const struct wait_node *node)
{
	return capture_task(graph->capture, site_of(graph, node)->waiter)->tid;
}

static uint32_t holder_tid(const struct wait_graph *graph, const struct wait_node *node)
{
	return capture_task(graph->capture, site_of(graph, node)->holder)->tid;
}

static bool is_behind_process(const struct wait_graph *graph, const struct wait_node *node)
{
	return site_of(graph, node)->holder_state == KONTEND_HOLDER_PROCESS;
}

static struct process *own_process(struct wait_graph *graph, const struct wait_node *node)
{
	uint32_t pid = capture_task(graph->capture, site_of(graph, node)->waiter)->pid;

	return intern_get(&graph->by_pid, &pid, sizeof(pid), NULL);
}

/* NULL if none of its threads waits. */
static struct process *holding_process(const struct wait_graph *graph, const struct wait_node *node)
{
	uint32_t pid = capture_task(graph->capture, site_of(graph, node)->holder)->pid;
	struct process *process = pid ? intern_find(&graph->by_pid, &pid, sizeof(pid)) : NULL;

	if (process && !process->is_counted) {
		process->nr_threads = graph->count_threads(pid);
		process->is_counted = true;
	}
	return process;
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

/* Link @node, and the waits that it is behind, so that they lead to @goal, if they can. */
static bool link_towards(struct wait_graph *graph, struct wait_node *node, struct wait_node *goal)
{
	const struct process *process = holding_process(graph, node);
	size_t visit = goal - graph->nodes + 1;

	node->visit = visit;
	for (struct wait_node *member = process ? process->first : NULL; member;
	     member = member->next_in_process) {
		struct wait_node *end = member;

		/* A thread that waits for this very lock hardly holds it, while another may. */
		if (process->nr_waiters != process->nr_threads &&
		    site_of(graph, member)->lock == site_of(graph, node)->lock)
			continue;
		for (; end->ahead && end->visit != visit; end = end->ahead)
			end->visit = visit;
		if (end == goal || (end->visit != visit && is_behind_process(graph, end) &&
				    link_towards(graph, end, goal))) {
			node->ahead = member;
			return true;
		}
	}
	return false;
}

/* Nothing tells which thread holds a process's lock, so one is chosen only if it closes a cycle. */
static void link_processes(struct wait_graph *graph)
{
	for (size_t i = 0; i < graph->count; i++) {
		struct wait_node *node = &graph->nodes[i];

		if (!node->ahead && is_behind_process(graph, node))
			link_towards(graph, node, node);
	}
	for (size_t i = 0; i < graph->count; i++)
		graph->nodes[i].visit = 0;
}

static bool has_user_frames(const struct capture *capture, uint32_t stack)
{
	size_t count;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	return count && capture_frame(capture, frames[count - 1])->user;
}

/* A holder's own wait starts at the code that wants the next lock. */
static void link_thread(struct wait_graph *graph, struct wait_node *node)
{
	node->ahead = find(graph, holder_tid(graph, node));
	if (node->ahead && has_user_frames(graph->capture, site_of(graph, node->ahead)->stack))
		node->waiter.holder_stack = site_of(graph, node->ahead)->stack;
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
		struct process *process = own_process(graph, &graph->nodes[i]);

		/* A thread can move on to another wait during the scan. */
		if (*slot)
			continue;
		*slot = &graph->nodes[i];
		graph->nodes[i].next_in_process = process->first;
		process->first = &graph->nodes[i];
		process->nr_waiters++;
	}
	for (size_t i = 0; i < graph->count; i++)
		if (!is_behind_process(graph, &graph->nodes[i]))
			link_thread(graph, &graph->nodes[i]);
	link_processes(graph);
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

static bool holder_is_stuck(const struct wait_graph *graph, const struct wait_node *node)
{
	const struct process *process;

	if (!is_behind_process(graph, node))
		return node->ahead && node->ahead->is_stuck;
	process = holding_process(graph, node);
	return process && process->nr_threads && process->nr_stuck == process->nr_threads;
}

/* Take every wait that lasts for stuck, and free those whose holder can go on, until none is left. */
static void find_stuck(struct wait_graph *graph, const struct wait_graph *earlier)
{
	struct wait_node *node, *end = graph->nodes + graph->count;
	bool freed;

	for (node = graph->nodes; node != end; node++) {
		node->is_stuck = find(graph, waiter_tid(graph, node)) == node &&
				 unchanged(graph, node, earlier);
		own_process(graph, node)->nr_stuck += node->is_stuck;
	}
	do {
		freed = false;
		for (node = graph->nodes; node != end; node++) {
			if (!node->is_stuck || holder_is_stuck(graph, node))
				continue;
			node->is_stuck = false;
			own_process(graph, node)->nr_stuck--;
			freed = true;
		}
	} while (freed);
}

void wait_graph_confirm(struct wait_graph *graph, const struct wait_graph *earlier)
{
	struct wait_node *node, *end = graph->nodes + graph->count;

	find_stuck(graph, earlier);
	for (node = graph->nodes; node != end; node++)
		node->lasts = node->cycle == node;
	for (node = graph->nodes; node != end; node++)
		if (node->cycle && !unchanged(graph, node, earlier))
			node->cycle->lasts = false;
	for (node = graph->nodes; node != end; node++) {
		node->lasts = node->cycle && node->cycle->lasts;
		node->deadlocked = node->lasts && node->is_stuck;
	}
}

void wait_graph_show(struct wait_node *node)
{
	for (; node && !node->shown; node = node->ahead)
		node->shown = true;
}
