// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/metrics.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "capture/labels.h"
#include "source/module/control.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/units.h"

/* Histograms have a bound at each power of four from 256 ns to 17 s. */
#define FIRST_BOUND_NS (1ULL << 8)
#define LAST_BOUND_NS (1ULL << 34)
/* A shorter wait tends to be over before the symbols to name it have been read. */
#define STALL_NS (100 * NS_PER_MS)

/* The metrics by type. The module's totals have the traced types, and a recorder has the others. */
struct type_sums {
	struct type_sum of[MAX_LOCK_TYPES];
	uint32_t counted_types;
	uint32_t open_types; /* those whose open waits are known */
};

static struct unit_text seconds(uint64_t ns)
{
	struct unit_text result;

	snprintf(result.text, sizeof(result.text), "%llu.%09llu", ns / NS_PER_SECOND,
		 ns % NS_PER_SECOND);
	return result;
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

static void write_seconds(FILE *out, const char *name, const char *type, const char *help,
			  uint64_t ns)
{
	begin_family(out, name, type, help);
	fprintf(out, "kontend_%s %s\n", name, seconds(ns).text);
}

static void write_state(FILE *out, const struct kontend_info *info, uint32_t blind)
{
	static const struct {
		const char *name;
		uint32_t bit;
	} reasons[] = {
		{ LABEL_BLIND_CLOCK, KONTEND_BLIND_CLOCK },
		{ LABEL_BLIND_SPINLOCKS, KONTEND_BLIND_SPINLOCKS },
		{ LABEL_BLIND_SLEEPS, KONTEND_BLIND_SLEEPS },
		{ LABEL_BLIND_RWSEM_SPINS, KONTEND_BLIND_RWSEM_SPINS },
		{ "kernel", CAPTURE_BLIND_KERNEL },
		{ "application", CAPTURE_BLIND_APPLICATION },
	};

	begin_family(out, "info", "gauge",
		     "The command's version, and how spinlock waits are seen.");
	fprintf(out, "kontend_info{hook=\"%s\",version=\"%s\"} 1\n", hook_name(info->hook),
		KONTEND_VERSION);
	write_single(out, "last_update_timestamp_seconds", "gauge", "When this text was written.",
		     time(NULL));
	begin_family(out, "blind", "gauge", "1 while some waits cannot even be counted.");
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		fprintf(out, "kontend_blind{reason=\"%s\"} %d\n", reasons[i].name,
			!!((info->blind | blind) & reasons[i].bit));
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

static void write_open_totals(FILE *out, const struct type_sums *sums)
{
	begin_family(out, "open_waits", "gauge", "Lock waits that have begun and not ended.");
	for_each_lock_type(type, sums->open_types)
		fprintf(out, "kontend_open_waits{type=\"%s\"} %" PRIu64 "\n", lock_type_name(type),
			sums->of[type].sum.open);
	begin_family(out, "oldest_open_wait_seconds", "gauge",
		     "How long the oldest open wait has lasted.");
	for_each_lock_type(type, sums->open_types)
		fprintf(out, "kontend_oldest_open_wait_seconds{type=\"%s\"} %s\n",
			lock_type_name(type), seconds(sums->of[type].oldest_ns).text);
}

static void write_totals(FILE *out, const struct type_sums *sums)
{
	begin_family(out, "waits_total", "counter", "Lock waits that have ended.");
	for_each_lock_type(type, sums->counted_types)
		fprintf(out, "kontend_waits_total{type=\"%s\"} %" PRIu64 "\n", lock_type_name(type),
			sums->of[type].sum.count);
	begin_family(out, "wait_seconds_total", "counter", "Time spent waiting for locks.");
	for_each_lock_type(type, sums->counted_types)
		fprintf(out, "kontend_wait_seconds_total{type=\"%s\"} %s\n", lock_type_name(type),
			seconds(sums->of[type].sum.wait_ns).text);
}

static void add_module_totals(struct type_sums *sums, const struct module_status *status,
			      uint32_t types)
{
	for_each_lock_type(type, types) {
		const struct kontend_totals *totals = &status->totals[type];

		sums->of[type] = (struct type_sum){
			.sum = { totals->count, totals_wait_ns(totals), totals->open_count },
			.oldest_ns = totals->oldest_ns,
		};
	}
	sums->counted_types |= types;
}

/* @sums has the types that are not traced. */
static void write_module(FILE *out, const struct module_status *status, uint32_t blind,
			 struct type_sums *sums)
{
	bool has_totals = status->info.features & KONTEND_FEATURE_TOTALS;

	if (has_totals)
		add_module_totals(sums, status, KONTEND_TRACED_TYPES);
	if (status->info.features & KONTEND_FEATURE_OPEN_TOTALS)
		sums->open_types |= KONTEND_TRACED_TYPES;
	write_state(out, &status->info, blind);
	if (sums->counted_types)
		write_totals(out, sums);
	if (has_totals) {
		begin_family(out, "wait_duration_seconds", "histogram",
			     "How long lock waits took.");
		for_each_lock_type(type, KONTEND_TRACED_TYPES)
			write_histogram(out, &status->totals[type]);
	}
	if (sums->open_types)
		write_open_totals(out, sums);
}

enum lock_figure {
	LOCK_COUNT,
	LOCK_SECONDS,
	LOCK_OPEN,
};

static void write_locks(FILE *out, const char *name, const char *type, const char *help,
			const struct intern *series, enum lock_figure figure)
{
	begin_family(out, name, type, help);
	for (uint32_t i = 0; i < series->count; i++) {
		const struct lock_sum *sum = intern_value(series, i);

		fprintf(out, "kontend_%s{%s} ", name, (const char *)intern_key(series, i, NULL));
		if (figure == LOCK_SECONDS)
			fprintf(out, "%s\n", seconds(sum->wait_ns).text);
		else
			fprintf(out, "%" PRIu64 "\n", figure == LOCK_OPEN ? sum->open : sum->count);
	}
}

static void write_lock_counters(FILE *out, const struct hot_locks *hot, const struct intern *series)
{
	write_locks(out, "lock_waits_total", "counter",
		    "Waits that have ended, for the locks with the most waiting lately.", series,
		    LOCK_COUNT);
	write_locks(out, "lock_wait_seconds_total", "counter",
		    "Time spent waiting for those locks, open waits included.", series,
		    LOCK_SECONDS);
	write_single(out, "lock_dropped_waits_total", "counter",
		     "Waits that a full table or ring left out of the locks' counters.",
		     hot->dropped.count);
	write_seconds(out, "lock_dropped_wait_seconds_total", "counter",
		      "The time of the waits that were left out.", hot->dropped.wait_ns);
}

static void write_hot_locks(FILE *out, const struct hot_locks *hot, bool has_history)
{
	struct intern series = LOCK_SERIES_TABLE;

	hot_locks_list(hot, &series);
	if (has_history)
		write_lock_counters(out, hot, &series);
	write_locks(out, "lock_open_waits", "gauge", "Open waits, for the most contended locks.",
		    &series, LOCK_OPEN);
	intern_clear(&series);
}

/* These are gauges, since a flush clears them, and the rest falls when a lock leaves it. */
static void write_resident(FILE *out, struct resident_locks *resident, size_t most_locks)
{
	struct intern series = LOCK_SERIES_TABLE;

	resident_locks_list(resident, most_locks, &series);
	write_seconds(out, "resident_recorded_seconds", "gauge",
		      "Time that the resident recorder has recorded since it was flushed.",
		      resident->duration_ns);
	write_locks(out, "resident_waits", "gauge",
		    "Waits for the most contended locks since the last flush.", &series,
		    LOCK_COUNT);
	write_locks(out, "resident_wait_seconds", "gauge",
		    "Time spent waiting for the most contended locks since the last flush.",
		    &series, LOCK_SECONDS);
	write_single(out, "resident_dropped_waits", "gauge",
		     "Waits that a full table left out of the locks' figures.",
		     resident->dropped.count);
	write_seconds(out, "resident_dropped_wait_seconds", "gauge",
		      "The time of the waits that a full table left out.",
		      resident->dropped.wait_ns);
	intern_clear(&series);
}

static bool has_resident(const struct module_status *status)
{
	return status->info.resident_enables || status->info.resident_unflushed;
}

static bool has_stall(const struct module_status *status)
{
	for_each_lock_type(type, KONTEND_TRACED_TYPES) {
		if (status->totals[type].oldest_ns >= STALL_NS)
			return true;
	}
	return false;
}

/* @open is one list of waiters. A wait of unknown age is older than the resident recorder's time. */
static void add_resident_totals(struct type_sums *sums, const struct module_status *status,
				const struct hot_locks *open, uint64_t recorded_ns)
{
	add_module_totals(sums, status, status->resident_types);
	sums->open_types = status->resident_types;
	for_each_lock_type(type, status->resident_types) {
		uint64_t least_ns = lock_type_in(type, open->types_of_unknown_age) ? recorded_ns :
										     0;

		sums->of[type].sum.open = open->by_type[type].sum.open;
		sums->of[type].oldest_ns = MAX(open->by_type[type].oldest_ns, least_ns);
	}
}

int metrics_write_once(FILE *out, size_t most_locks, unsigned int concealed)
{
	const struct request open_waits = { .origin = FROM_MODULE, .wants = WANT_WAITERS };
	struct capture *capture = capture_new();
	struct hot_locks *hot = hot_locks_new(capture, most_locks);
	struct resident_locks resident = { .concealed = concealed };
	struct type_sums sums = { 0 };
	struct module_status status;
	struct concealer concealer;
	int error = module_read_status(&status);
	bool has_sleeps = !error && status.info.resident_enables && status.resident_types;

	if (has_sleeps || (!error && has_stall(&status)))
		error = session_read_once(capture, &open_waits,
					  concealer_init(&concealer, capture, concealed,
							 &hot->sink));
	if (!error && has_resident(&status))
		error = resident_locks_read(&resident);
	if (!error && status.info.resident_enables && most_locks &&
	    resident.locks.count > most_locks)
		error = resident_locks_find_hot(&resident);
	if (!error) {
		if (has_sleeps)
			add_resident_totals(&sums, &status, hot, resident.duration_ns);
		write_module(out, &status, 0, &sums);
		if (hot->has_period)
			write_hot_locks(out, hot, false);
		if (has_resident(&status))
			write_resident(out, &resident, most_locks);
	}
	resident_locks_destroy(&resident);
	hot_locks_free(hot);
	capture_free(capture);
	return error;
}

int metrics_write_served(FILE *out, size_t most_locks, uint32_t types, const struct hot_locks *hot,
			 struct resident_locks *resident)
{
	struct type_sums sums = { 0 };
	struct module_status status = { 0 };
	int error = hot->blind & CAPTURE_BLIND_KERNEL ? 0 : module_read_status(&status);

	if (!error && has_resident(&status))
		error = resident_locks_read(resident);
	if (error)
		return error;
	if (!(hot->blind & (CAPTURE_BLIND_KERNEL | KONTEND_BLIND_SLEEPS))) {
		memcpy(sums.of, hot->by_type, sizeof(sums.of));
		sums.counted_types = types & KONTEND_SLEEP_TYPES & KONTEND_DEFAULT_TYPES;
		sums.open_types = sums.counted_types;
	}
	write_module(out, &status, hot->blind, &sums);
	write_hot_locks(out, hot, true);
	if (has_resident(&status))
		write_resident(out, resident, most_locks);
	return 0;
}
