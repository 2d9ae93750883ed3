// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/report_json.h"

#include "formats/annotation_totals_json.h"
#include "formats/explanation.h"
#include "formats/holds.h"
#include "formats/site_json.h"
#include "formats/thread_times.h"
#include "util/alloc.h"

#define REPORT_VERSION 1

static void write_sums(struct json *json, struct summary_slot sums)
{
	struct stats stats = slot_stats(sums);

	figures_json(json, FIGURES_SUMS, &stats);
}

void report_json_blind(struct json *json, uint32_t blind)
{
	json_array_begin(json, "blind");
	if (blind & KONTEND_BLIND_SPINLOCKS)
		json_string(json, NULL, LABEL_BLIND_SPINLOCKS);
	if (blind & KONTEND_BLIND_CLOCK)
		json_string(json, NULL, LABEL_BLIND_CLOCK);
	if (blind & KONTEND_BLIND_SLEEPS)
		json_string(json, NULL, LABEL_BLIND_SLEEPS);
	if (blind & KONTEND_BLIND_RWSEM_SPINS)
		json_string(json, NULL, LABEL_BLIND_RWSEM_SPINS);
	if (blind & CAPTURE_BLIND_UNTAUGHT)
		json_string(json, NULL, "untaught");
	if (blind & CAPTURE_BLIND_KERNEL)
		json_string(json, NULL, "kernel");
	if (blind & CAPTURE_BLIND_APPLICATION)
		json_string(json, NULL, "application");
	if (blind & ~CAPTURE_BLIND_KNOWN)
		json_string(json, NULL, LABEL_UNKNOWN);
	json_array_end(json);
}

static void write_hidden(struct json *json, uint64_t hidden)
{
	static const struct {
		uint64_t bits;
		const char *runtime;
		const char *tool;
	} runtimes[] = {
		{ CAPTURE_HIDDEN_GO, "go", "pprof's mutex and block profiles" },
		{ CAPTURE_HIDDEN_JAVA, "java", "JFR or async-profiler" },
		{ UINT64_MAX, LABEL_UNKNOWN, LABEL_UNKNOWN },
	};

	json_array_begin(json, "hidden");
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); hidden &= ~runtimes[i++].bits) {
		if (!(hidden & runtimes[i].bits))
			continue;
		json_object_begin(json, NULL);
		json_string(json, "runtime", runtimes[i].runtime);
		json_string(json, "tool", runtimes[i].tool);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_spin_watch(struct json *json, const struct kontend_spin_watch *watch)
{
	json_object_begin(json, "spinlock_watch");
	json_uint(json, "armed_ns", watch->armed_ns);
	json_uint(json, "withheld_ns", watch->withheld_ns);
	if (watch->armed_ns) {
		json_int(json, "start_unix_ns", watch->start_ns);
		json_int(json, "end_unix_ns", watch->end_ns);
	}
	json_object_end(json);
}

static void write_unmeasured(struct json *json, const struct summary *summary)
{
	json_array_begin(json, "unmeasured_types");
	for_each_lock_type(type, summary->asked_types & summary->unmeasured_types)
		json_string(json, NULL, lock_type_name(type));
	json_array_end(json);
}

static void write_nodes(struct json *json, const struct summary *summary)
{
	const struct capture *capture = summary->capture;

	json_array_begin(json, "nodes");
	for (size_t i = 0; i < summary->nr_nodes; i++) {
		const struct capture_node *node = capture_node(capture, summary->nodes[i].node);

		json_object_begin(json, NULL);
		node_json(json, capture, summary->nodes[i].node);
		json_string(json, "kernel", capture_string(capture, node->kernel_release));
		json_uint(json, "cpus", node->nr_cpus);
		json_string(json, "hook", hook_name(node->hook));
		json_int(json, "start_unix_ns", summary->nodes[i].start_wall_ns);
		json_uint(json, "duration_ns", summary->nodes[i].duration_ns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_hits(struct json *json, const struct summary *summary)
{
	if (!summary->nr_hits)
		return;
	json_array_begin(json, "triggers");
	for (size_t i = 0; i < summary->nr_hits; i++) {
		json_object_begin(json, NULL);
		json_string(json, "text", summary->hits[i].text);
		json_int(json, "unix_ns", summary->hits[i].wall_ns);
		node_json(json, summary->capture, summary->hits[i].node);
		json_object_end(json);
	}
	json_array_end(json);
	if (summary->nr_more_hits)
		json_uint(json, "more_triggers", summary->nr_more_hits);
	json_newline(json);
}

void report_json_totals(struct json *json, const struct summary *summary)
{
	write_hits(json, summary);
	json_uint(json, "version", REPORT_VERSION);
	json_uint(json, "duration_ns", summary->duration_ns);
	json_uint(json, "cpus", summary->nr_cpus);
	json_newline(json);
	json_object_begin(json, "totals");
	figures_json(json, FIGURES_SUMS, &summary->totals);
	json_object_end(json);
	json_newline(json);
	json_object_begin(json, "dropped");
	write_sums(json, summary->dropped);
	json_object_end(json);
	json_uint(json, "undecided_count", summary->undecided.count);
	json_uint(json, "undecided_wait_ns", summary->undecided.wait_ns);
	json_uint(json, "missed", summary->missed);
	json_uint(json, "lost_events", summary->lost_events);
	report_json_blind(json, summary->blind);
	write_hidden(json, summary->hidden);
	write_unmeasured(json, summary);
	write_spin_watch(json, &summary->spin_watch);
	json_uint(json, "sleep_ns", summary_sleep_ns(summary));
	thread_times_json(json, summary);
	json_newline(json);
	write_nodes(json, summary);
	json_newline(json);
	json_int(json, "start_unix_ns", summary->start_wall_ns);
	json_int(json, "end_unix_ns", summary->end_wall_ns);
	json_uint(json, "overlap_ns", summary->overlap_ns);
	json_uint(json, "undivided_ns", summary->undivided_ns);
}

static void write_histogram(struct json *json, const struct histogram *histogram)
{
	json_array_begin(json, "histogram");
	for (uint32_t i = 0; i < histogram->nr; i++) {
		unsigned int bucket = histogram->first + i;

		if (!histogram->counts[i])
			continue;
		json_object_begin(json, NULL);
		json_uint(json, "from_ns", kontend_bucket_floor(bucket));
		if (bucket + 1 < KONTEND_NR_BUCKETS)
			json_uint(json, "below_ns", kontend_bucket_floor(bucket + 1));
		else
			json_null(json, "below_ns");
		json_uint(json, "count", histogram->counts[i]);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_row(struct json *json, const struct ranking *ranking, const struct group *group,
		      bool histogram)
{
	const struct stats *stats = &group->stats;

	json_newline(json);
	json_object_begin(json, NULL);
	site_json_keys(json, ranking->capture, &ranking->query, group->site, group->cpu);
	figures_json(json, FIGURES_ROW, stats);
	if (group->instances)
		json_uint(json, "instances", group->instances);
	else
		json_null(json, "instances");
	if (histogram)
		write_histogram(json, &stats->histogram);
	json_object_end(json);
}

/* The rows that -n left out are summed, so that the figures still add up. */
static void write_omitted(struct json *json, const struct ranking *ranking)
{
	json_newline(json);
	json_object_begin(json, "omitted");
	json_uint(json, "rows", ranking->nr_all_groups - ranking->nr_groups);
	write_sums(json, ranking_omitted(ranking));
	json_object_end(json);
}

static void write_unfinished(struct json *json, const struct ranking *ranking)
{
	json_newline(json);
	json_array_begin(json, "unfinished");
	for (size_t i = 0; i < ranking->summary->nr_unfinished; i++) {
		json_newline(json);
		json_object_begin(json, NULL);
		site_json_waiter(json, ranking->capture, &ranking->summary->unfinished[i],
				 query_has(&ranking->query, KEY_SHOWS_ADDRESS));
		json_object_end(json);
	}
	json_array_end(json);
}

void report_json_write(FILE *out, const struct ranking *ranking, bool histograms)
{
	struct json json = { .out = out };

	json_object_begin(&json, NULL);
	report_json_totals(&json, ranking->summary);
	json_newline(&json);
	json_array_begin(&json, "rows");
	for (size_t i = 0; i < ranking->nr_groups; i++)
		write_row(&json, ranking, &ranking->groups[i], histograms);
	json_array_end(&json);
	write_omitted(&json, ranking);
	if (ranking->summary->nr_merged_rows)
		json_uint(&json, "merged_rows", ranking->summary->nr_merged_rows);
	write_unfinished(&json, ranking);
	explanation_json(&json, ranking->summary);
	if (ranking->holds)
		holds_json(&json, ranking->holds);
	annotation_totals_json(&json, &ranking->summary->annotation_totals);
	json_object_end(&json);
}
