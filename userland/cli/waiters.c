// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <unistd.h>

#include "capture/lock_types.h"
#include "cli/command.h"
#include "formats/waiters.h"
#include "names/proc.h"
#include "source/session.h"
#include "stages/filter.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"

/* Time for a thread that has been handed its lock to run, and leave a seeming cycle. */
#define RESCAN_DELAY_US 200000

static bool all_stacks;

struct selection {
	struct capture_sink sink;
	uint64_t min_wait_ns;
	struct wait_node *node; /* the one being offered */
};

static int show_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct selection *selection = container_of(sink, struct selection, sink);

	if (waiter->elapsed_ns >= selection->min_wait_ns)
		wait_graph_show(selection->node);
	return 0;
}

/* The filters come after the scan, since a chain may lead through waits that fail them. */
static void select_waiters(struct wait_graph *graph, const struct filter *filter)
{
	struct selection selection = { .sink.waiter = show_waiter,
				       .min_wait_ns = filter->min_wait_ns };
	struct capture_sink *sink = filter_sink_new(graph->capture, filter, &selection.sink);

	filter_sink_tally(sink, filter->tally);
	for (size_t i = 0; i < graph->count; i++) {
		selection.node = &graph->nodes[i];
		sink_waiter(sink, &selection.node->waiter);
	}
	filter_sink_free(sink);
}

/* Fill in @first and, if it has a cycle, @second. Returns the last, or NULL on failure. */
static struct wait_graph *scan(struct session *session, struct wait_graph *first,
			       struct wait_graph *second)
{
	if (session_read(session, &first->sink))
		return NULL;
	if (!wait_graph_link(first))
		return first;
	usleep(RESCAN_DELAY_US);
	if (session_read(session, &second->sink))
		return NULL;
	wait_graph_link(second);
	wait_graph_confirm(second, first);
	return second;
}

static uint32_t count_threads(uint32_t pid)
{
	return proc_status_id(pid, "Threads:");
}

static bool write_waiters(FILE *out, const struct options *options)
{
	const struct request request = { .origin = FROM_MACHINE, .wants = WANT_WAITERS };
	struct capture *capture = capture_new();
	struct session *session;
	struct wait_graph first, second, *graph;

	wait_graph_init(&first, capture, count_threads);
	wait_graph_init(&second, capture, count_threads);
	graph = session_open(&session, capture, &request) ? NULL : scan(session, &first, &second);
	if (graph) {
		select_waiters(graph, &options->filter);
		if (options->given & OPTION_JSON)
			waiters_write_json(out, graph);
		else
			waiters_write_text(out, graph, all_stacks);
		/* On a machine that is stuck, unloading the module may never return. */
		fflush(out);
	}
	session_close(session);
	wait_graph_destroy(&first);
	wait_graph_destroy(&second);
	capture_free(capture);
	return graph;
}

static int run_waiters(struct options *options)
{
	struct output output;

	if (lock_type_in(KONTEND_LOCK_SLEEP, options->filter.type_mask)) {
		message("waiters lists only waits for locks; for other sleeps, run 'kontend stat --type sleep'");
		return EXIT_USAGE;
	}
	if (output_open(&output, options->output, 0666, options->output_flags))
		return EXIT_FAILURE;
	if (!write_waiters(output.file, options)) {
		output_discard(&output);
		return EXIT_FAILURE;
	}
	return output_close(&output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option waiters_options[] = {
	FLAG_OPTION("stacks", "show every waiter's stack, not only holders'", &all_stacks),
	{ NULL },
};

static const struct command waiters_command = {
	.name = "waiters",
	.group = COMMAND_MEASURE,
	.summary = "show who is blocked on a lock right now, and behind whom",
	.help = "Lists every thread that is blocked on a lock, the kernel's or an application's,\n"
		"under the holder that it waits for. A cycle is called a deadlock only when two\n"
		"scans agree. A filter keeps the waiters that pass it, and those that they are\n"
		"waiting behind.\n",
	.shared = (OPTIONS_FILTERS & ~OPTION_CPUS) | OPTION_JSON | OPTION_OUTPUT,
	.options = waiters_options,
	.run = run_waiters,
};
REGISTER_COMMAND(waiters_command);
