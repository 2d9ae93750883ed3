/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is behind whom, among the waits that one scan found open. */
#ifndef ANALYSIS_WAIT_GRAPH_H
#define ANALYSIS_WAIT_GRAPH_H

#include "capture/stream.h"
#include "util/intern.h"

struct wait_node {
	struct capture_waiter waiter;
	struct wait_node
		*ahead; /* its holder's own wait; or one in its holder's process, in a cycle */
	struct wait_node *first_behind; /* the waits for its locks, but for the one in its cycle */
	struct wait_node *next_behind;
	struct wait_node *cycle; /* the first node of the cycle that it is part of, or NULL */
	bool lasts; /* its cycle was the same in an earlier scan */
	bool deadlocked; /* it lasts, and no thread can break it */
	bool shown;
	/* private: */
	struct wait_node *next_in_process;
	bool is_stuck;
	size_t visit;
};

struct wait_graph {
	struct capture_sink sink; /* takes the scan's waiters */
	const struct capture *capture;
	struct wait_node *nodes; /* once linked, the longest wait first */
	size_t count;
	/* private: */
	uint32_t (*count_threads)(uint32_t pid);
	size_t capacity;
	struct intern by_tid;
	struct intern by_pid;
};

/* @count_threads gives the number of threads of a process, or 0 if it is unknown. */
void wait_graph_init(struct wait_graph *graph, const struct capture *capture,
		     uint32_t (*count_threads)(uint32_t pid));
void wait_graph_destroy(struct wait_graph *graph);

/* Call once, after the scan. Returns true if there is a cycle. */
bool wait_graph_link(struct wait_graph *graph);
/*
 * A scan takes time, so it can join waits that were never open together. A cycle is a
 * deadlock only if @earlier has each of its waits, behind the same holder. Any thread of a
 * process can release its file lock, so all of them must be stuck too.
 */
void wait_graph_confirm(struct wait_graph *graph, const struct wait_graph *earlier);
/* Show @node, and all that it is waiting behind. */
void wait_graph_show(struct wait_node *node);

#endif
