// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/blame_graph.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Of each kind of fold but the last. */
#define MAX_EDGES 10000

/* What edges must share to be summed. */
struct edge_key {
	uint32_t group;
	uint32_t step;
	uint32_t closes_cycle;
	uint32_t state;
	uint32_t lock;
	uint32_t object;
	uint32_t machine;
	struct key_value thread;
	uint32_t throttled_by;
};

struct thread_key {
	uint32_t node;
	uint32_t tid;
};

static void add_edge(const struct capture *capture, struct intern *edges, struct blame_edge edge)
{
	const struct capture_site *site = capture_site(capture, edge.site);
	struct edge_key key = { .group = edge.group,
				.step = edge.step,
				.closes_cycle = edge.closes_cycle };
	bool to_holder = edge.step % 2, added;
	struct blame_edge *sum;

	key.state = to_holder ? site->holder_state : 0;
	if (edge.fold != FOLD_THREAD_AND_LOCK) {
		key.lock = capture_lock(capture, site->lock)->name;
		key.object = capture_lock(capture, site->lock)->object;
		key.machine = capture_node(capture, site->node)->name;
	}
	if (edge.fold == FOLD_NOTHING) {
		key.thread = key_value(capture, to_holder ? KEY_HOLDER : KEY_THREAD, edge.site, 0);
		key.throttled_by = to_holder ? site->throttled_by : 0;
	}
	sum = intern_get(edges, &key, sizeof(key), &added);
	if (added)
		*sum = edge;
	else
		sum->wait_ns += edge.wait_ns;
}

static struct thread_key thread_key(const struct capture *capture, uint32_t site, enum key key)
{
	return (struct thread_key){
		capture_site(capture, site)->node,
		capture_task(capture, key_value(capture, key, site, 0).id)->tid,
	};
}

/* The wait that the thread which is @site's @key had open at the end, or NULL. */
static const struct capture_waiter *
open_wait_of(const struct capture *capture, const struct intern *open, uint32_t site, enum key key)
{
	const struct thread_key thread = thread_key(capture, site, key);

	return thread.tid ? intern_find(open, &thread, sizeof(thread)) : NULL;
}

/*
 * What the holder of @site waited at, or 0. Two waits that were open at the end are joined too, for
 * no more of *@wait_ns than both had lasted.
 */
static uint32_t next_site(const struct capture *capture, const struct intern *open, uint32_t site,
			  uint64_t *wait_ns)
{
	const struct capture_waiter *own = open_wait_of(capture, open, site, KEY_THREAD);
	const struct capture_waiter *ahead = open_wait_of(capture, open, site, KEY_HOLDER);
	uint32_t blamed = capture_site(capture, site)->holder_wait;

	if (blamed || !own || own->site != site || !ahead)
		return blamed;
	*wait_ns = MIN(*wait_ns, MIN(own->elapsed_ns, ahead->elapsed_ns));
	return ahead->site;
}

/* @edge is the first of a row's. */
static void add_chain(const struct capture *capture, struct intern *edges,
		      const struct intern *open, struct blame_edge edge)
{
	uint32_t waiters[CAPTURE_MAX_CHAIN];

	for (size_t depth = 0; edge.site && !edge.closes_cycle && depth < CAPTURE_MAX_CHAIN;
	     depth++) {
		uint32_t holder = thread_key(capture, edge.site, KEY_HOLDER).tid;
		/* Any of a process's threads may be the one that holds its lock. */
		bool is_process = capture_site(capture, edge.site)->holder_state ==
				  KONTEND_HOLDER_PROCESS;

		edge.step = 2 * depth;
		add_edge(capture, edges, edge);
		waiters[depth] = thread_key(capture, edge.site, KEY_THREAD).tid;
		for (size_t i = 0; holder && i < depth + !is_process; i++)
			edge.closes_cycle |= waiters[i] == holder;
		edge.step++;
		add_edge(capture, edges, edge);
		edge.site = next_site(capture, open, edge.site, &edge.wait_ns);
	}
}

static void add_rows(const struct ranking *ranking, struct intern *edges)
{
	struct intern open = { .value_size = sizeof(struct capture_waiter) };
	const struct summary *summary = ranking->summary;
	const struct capture *capture = ranking->capture;

	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];
		const struct thread_key thread = thread_key(capture, waiter->site, KEY_THREAD);

		if (capture_site(capture, waiter->site)->type != KONTEND_LOCK_SLEEP)
			*(struct capture_waiter *)intern_get(&open, &thread, sizeof(thread), NULL) =
				*waiter;
	}
	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);
		const struct group *group = ranking_group_of(ranking, i);

		if (group && group < ranking->groups + ranking->nr_groups &&
		    group->type != KONTEND_LOCK_SLEEP && row->stats.wait_ns)
			add_chain(capture, edges, &open,
				  (struct blame_edge){ .group = group - ranking->groups,
						       .site = row->site,
						       .wait_ns = row->stats.wait_ns });
	}
	intern_clear(&open);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct blame_edge *a = left, *b = right;

	if (a->wait_ns != b->wait_ns)
		return a->wait_ns < b->wait_ns ? 1 : -1;
	return (a->site > b->site) - (a->site < b->site);
}

struct blame_edge *blame_graph_edges(const struct ranking *ranking, size_t *count)
{
	struct intern sums = { .value_size = sizeof(struct blame_edge) };
	struct blame_edge *edges;

	add_rows(ranking, &sums);
	edges = xcalloc(sums.count, sizeof(*edges));
	*count = 0;
	for (enum edge_fold fold = FOLD_NOTHING; sums.count; fold++) {
		struct blame_edge *next = edges + *count;
		size_t total = sums.count;
		size_t kept = fold == FOLD_THREAD_AND_LOCK ? total : MIN(total, MAX_EDGES);

		for (size_t i = 0; i < total; i++)
			next[i] = *(struct blame_edge *)intern_value(&sums, i);
		intern_clear(&sums);
		qsort(next, total, sizeof(*next), heaviest_first);
		for (size_t i = kept; i < total; i++) {
			next[i].fold++;
			add_edge(ranking->capture, &sums, next[i]);
		}
		*count += kept;
	}
	return edges;
}
