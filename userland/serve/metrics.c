// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "capture/labels.h"
#include "capture/lock_types.h"
#include "formats/table_cells.h"
#include "source/module/control.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

/* Histograms have a bound at each power of four from 256 ns to 17 s. */
#define FIRST_BOUND_NS (1ULL << 8)
#define LAST_BOUND_NS (1ULL << 34)
#define OTHER_LOCKS "[other]"

struct lock_sum {
	uint64_t count;
	uint64_t wait_ns;
};

struct snapshot {
	struct module_status module;
	/* From a series' labels, as they are printed, to a struct lock_sum. */
	struct intern locks;
	struct lock_sum dropped;
	uint64_t resident_ns;
};

static struct unit_text seconds(uint64_t ns)
{
	struct unit_text result;

	snprintf(result.text, sizeof(result.text), "%llu.%09llu", ns / NS_PER_SECOND,
		 ns % NS_PER_SECOND);
	return result;
}

static char *lock_labels(const char *name, unsigned int type)
{
	char *escaped = escape_terminal(name), *labels;
	char *quoted = xcalloc(strlen(escaped) + 1, 2), *end = quoted;

	for (const char *next = escaped; *next; next++) {
		if (*next == '"' || *next == '\\')
			*end++ = '\\';
		*end++ = *next;
	}
	labels = xasprintf("lock=\"%s\",type=\"%s\"", quoted, lock_type_name(type));
	free(quoted);
	free(escaped);
	return labels;
}

/* Summing by the printed labels keeps them unique, whatever the names are. */
static void sum_locks(struct snapshot *snapshot, const struct summary *summary, size_t most_locks)
{
	struct query query = { .keys = { KEY_LOCK }, .nr_keys = 1, .limit = most_locks };
	struct ranking *ranking = ranking_new(summary, &query);

	for (size_t i = 0; i < ranking->nr_all_groups; i++) {
		const struct group *group = &ranking->groups[i];
		char *name = site_cell(summary->capture, KEY_LOCK, group->site, group->cpu);
		char *labels =
			lock_labels(i < ranking->nr_groups ? name : OTHER_LOCKS, group->type);
		struct lock_sum *sum = intern_get(&snapshot->locks, labels, strlen(labels), NULL);

		sum->count += group->stats.count;
		sum->wait_ns += group->stats.wait_ns;
		free(labels);
		free(name);
	}
	ranking_free(ranking);
	snapshot->dropped = (struct lock_sum){ summary->dropped.count, summary->dropped.wait_ns };
	snapshot->resident_ns = summary->duration_ns;
}

static int read_resident(struct snapshot *snapshot, size_t most_locks)
{
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);
	const struct request request = { .origin = FROM_RESIDENT, .wants = WANT_STATS };
	int error = session_read_once(capture, &request, &summary->sink);

	if (!error)
		sum_locks(snapshot, summary, most_locks);
	summary_free(summary);
	capture_free(capture);
	return error;
}

static void begin_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, METRICS_SIGNATURE "%s %s\n# TYPE kontend_%s %s\n", name, help, name, type);
}

static void write_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	begin_family(out, name, type, help);
	fprintf(out, "kontend_%s %" PRIu64 "\n", name, value);
}

static void write_seconds(FILE *out, const char *name, const char *help, uint64_t ns)
{
	begin_family(out, name, "gauge", help);
	fprintf(out, "kontend_%s %s\n", name, seconds(ns).text);
}

static void write_state(FILE *out, const struct kontend_info *info)
{
	begin_family(out, "info", "gauge",
		     "The command's version, and how spinlock waits are seen.");
	fprintf(out, "kontend_info{hook=\"%s\",version=\"%s\"} 1\n", hook_name(info->hook),
		KONTEND_VERSION);
	write_single(out, "last_update_timestamp_seconds", "gauge", "When this text was written.",
		     time(NULL));
	begin_family(out, "blind", "gauge", "1 while some waits cannot even be counted.");
	fprintf(out, "kontend_blind{reason=\"%s\"} %d\n", LABEL_BLIND_CLOCK,
		!!(info->blind & KONTEND_BLIND_CLOCK));
	fprintf(out, "kontend_blind{reason=\"%s\"} %d\n", LABEL_BLIND_SPINLOCKS,
		!!(info->blind & KONTEND_BLIND_SPINLOCKS));
	write_single(out, "missed_waits_total", "counter", "Waits that could not be timed.",
		     info->missed);
	write_single(out, "totals_enabled", "gauge", "0 if the module was loaded with totals=0.",
		     !!(info->features & KONTEND_FEATURE_TOTALS));
	write_single(out, "resident_enabled", "gauge", "1 while the resident recorder is enabled.",
		     !!info->resident_enables);
}

/* The module's buckets exclude their upper bound and "le" includes it, hence the - 1. */
static void write_histogram(FILE *out, const struct kontend_totals *totals)
{
	static const char name[] = "kontend_wait_duration_seconds";
	const char *type = lock_type_name(totals->type);
	unsigned int bucket = 0;
	uint64_t count = 0;

	for (uint64_t bound = FIRST_BOUND_NS; bound <= LAST_BOUND_NS; bound *= 4) {
		while (bucket < kontend_bucket(bound))
			count += totals->buckets[bucket++];
		fprintf(out, "%s_bucket{type=\"%s\",le=\"%s\"} %" PRIu64 "\n", name, type,
			seconds(bound - 1).text, count);
	}
	fprintf(out, "%s_bucket{type=\"%s\",le=\"+Inf\"} %llu\n", name, type, totals->count);
	fprintf(out, "%s_sum{type=\"%s\"} %s\n", name, type, seconds(totals->wait_ns).text);
	fprintf(out, "%s_count{type=\"%s\"} %llu\n", name, type, totals->count);
}

static void write_totals(FILE *out, const struct kontend_totals *totals)
{
	begin_family(out, "waits_total", "counter", "Lock waits since the module was loaded.");
	for_each_lock_type(type, KONTEND_KERNEL_TYPES)
		fprintf(out, "kontend_waits_total{type=\"%s\"} %llu\n", lock_type_name(type),
			totals[type].count);
	begin_family(out, "wait_seconds_total", "counter",
		     "Time spent waiting for locks since the module was loaded.");
	for_each_lock_type(type, KONTEND_KERNEL_TYPES)
		fprintf(out, "kontend_wait_seconds_total{type=\"%s\"} %s\n", lock_type_name(type),
			seconds(totals[type].wait_ns).text);
	begin_family(out, "wait_duration_seconds", "histogram", "How long lock waits took.");
	for_each_lock_type(type, KONTEND_KERNEL_TYPES)
		write_histogram(out, &totals[type]);
}

/* Gauges, since a figure falls when a lock leaves the rest, or a table gives up a row. */
static void write_resident(FILE *out, const struct snapshot *snapshot)
{
	const struct intern *locks = &snapshot->locks;

	write_seconds(out, "resident_recorded_seconds",
		      "Time that the resident recorder has recorded since it was flushed.",
		      snapshot->resident_ns);
	begin_family(out, "resident_waits", "gauge",
		     "Waits for the most contended locks since the last flush.");
	for (uint32_t i = 0; i < locks->count; i++)
		fprintf(out, "kontend_resident_waits{%s} %" PRIu64 "\n",
			(const char *)intern_key(locks, i, NULL),
			((struct lock_sum *)intern_value(locks, i))->count);
	begin_family(out, "resident_wait_seconds", "gauge",
		     "Time spent waiting for the most contended locks since the last flush.");
	for (uint32_t i = 0; i < locks->count; i++)
		fprintf(out, "kontend_resident_wait_seconds{%s} %s\n",
			(const char *)intern_key(locks, i, NULL),
			seconds(((struct lock_sum *)intern_value(locks, i))->wait_ns).text);
	write_single(out, "resident_dropped_waits", "gauge",
		     "Waits that a full table left out of the locks' figures.",
		     snapshot->dropped.count);
	write_seconds(out, "resident_dropped_wait_seconds",
		      "The time of the waits that a full table left out.",
		      snapshot->dropped.wait_ns);
}

int metrics_write(FILE *out, size_t most_locks)
{
	struct snapshot snapshot = { .locks = { .value_size = sizeof(struct lock_sum) } };
	const struct kontend_info *info = &snapshot.module.info;
	int error = module_read_status(&snapshot.module);
	bool has_resident = info->resident_enables || info->resident_unflushed;

	if (!error && has_resident)
		error = read_resident(&snapshot, most_locks);
	if (error)
		return error;

	write_state(out, info);
	if (info->features & KONTEND_FEATURE_TOTALS)
		write_totals(out, snapshot.module.totals);
	if (has_resident)
		write_resident(out, &snapshot);
	intern_clear(&snapshot.locks);
	return 0;
}
