// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "capture/labels.h"
#include "capture/lock_types.h"
#include "capture/stats.h"
#include "cli/command.h"
#include "names/cgroups.h"
#include "source/module/control.h"
#include "source/module/loading.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/json.h"
#include "util/units.h"

struct percentiles {
	uint64_t p50_ns;
	uint64_t p99_ns;
};

/* These are in the order of their bits. */
static const char *const feature_names[] = { "totals",	    "frame-cache", "slab-classes",
					     "user-stacks", "task-stacks", "annotations",
					     "sampler",	    "cost",	   "open-totals",
					     "sleeps",	    NULL };
static const char *const blind_names[] = { LABEL_BLIND_SPINLOCKS, LABEL_BLIND_CLOCK,
					   LABEL_BLIND_SLEEPS, LABEL_BLIND_RWSEM_SPINS, NULL };
static const char *const merge_names[] = { "tasks", "holders", "instances", NULL };

static struct percentiles find_percentiles(const struct kontend_totals *totals)
{
	struct stats stats = { .count = totals->count };
	struct percentiles found;

	for (unsigned int bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++) {
		if (!totals->buckets[bucket])
			continue;
		/* The totals keep no extremes, so the outer buckets' middles stand in. */
		stats.max_ns =
			(kontend_bucket_floor(bucket) + kontend_bucket_floor(bucket + 1)) / 2;
		if (!stats.histogram.nr)
			stats.min_ns = stats.max_ns;
		histogram_add(&stats.histogram, bucket, totals->buckets[bucket]);
	}
	found = (struct percentiles){ stats_percentile(&stats, 50), stats_percentile(&stats, 99) };
	stats_clear(&stats);
	return found;
}

static bool has_totals(const struct module_status *status)
{
	return status->info.features & KONTEND_FEATURE_TOTALS;
}

static const char *clock_name(const struct kontend_info *info)
{
	return info->clock == KONTEND_CLOCK_CYCLES ? "cycles" : "monotonic";
}

static void print_bits(const char *title, const char *const *names, uint64_t bits)
{
	const char *separator = "";

	printf("%-11s", title);
	for (unsigned int i = 0; names[i]; i++) {
		if (bits >> i & 1) {
			printf("%s%s", separator, names[i]);
			separator = ", ";
		}
	}
	puts(*separator ? "" : "none");
}

static void print_ids(const char *option, const uint32_t *ids, uint32_t nr_ids)
{
	for (uint32_t i = 0; i < nr_ids; i++)
		printf("%s%u", i ? "," : option, ids[i]);
}

static void print_resident_options(const struct request *request)
{
	const struct filter *filter = &request->filter;
	const char *separator = " --type ";

	printf("  options  --depth %u --table-size %uK", request->stack_depth,
	       request->table_bytes >> 10);
	if (request->ring_bytes && (request->wants & WANT_WAITS))
		printf(" --ring-size %uK", request->ring_bytes >> 10);
	if (filter->min_wait_ns)
		printf(" --min-wait %" PRIu64 "ns", filter->min_wait_ns);
	print_ids(" -p ", filter->pids, filter->nr_pids);
	print_ids(" --tid ", filter->tids, filter->nr_tids);
	for_each_lock_type(type, KONTEND_ALL_TYPES) {
		if (filter->type_mask >> type & 1) {
			printf("%s%s", separator, lock_type_name(type));
			separator = ",";
		}
	}
	separator = " -C ";
	for (unsigned int cpu = 0; cpu < KONTEND_MAX_CPUS; cpu++) {
		if (filter->cpu_mask[cpu / 64] >> cpu % 64 & 1) {
			printf("%s%u", separator, cpu);
			separator = ",";
		}
	}
	if (request->cgroup_id) {
		struct cgroups *cgroups = cgroups_new();

		printf(" --cgroup ");
		escape_print(stdout, cgroups_path(cgroups, request->cgroup_id), 0);
		cgroups_free(cgroups);
	}
	putchar('\n');
	print_bits("  merged", merge_names, request->merges);
}

static void print_resident(const struct module_status *status)
{
	const struct kontend_info *info = &status->info;

	printf("resident   %s", info->resident_enables ? "enabled" : "disabled");
	if (info->resident_enables > 1)
		printf(" %u times", info->resident_enables);
	if (info->resident_unflushed)
		printf(", with statistics for 'kontend flush'");
	putchar('\n');
	if (!status->has_resident)
		return;
	printf("  memory   %s\n", format_size(status->resident_state.memory_bytes).text);
	print_resident_options(&status->resident);
}

static void print_type_totals(const struct kontend_totals *totals, const char *row,
			      const char *type)
{
	const struct percentiles percentiles = find_percentiles(totals);

	printf(row, totals_wait_ns(totals) ? format_duration(totals_wait_ns(totals)).text : "-",
	       format_count(totals->count).text,
	       totals->count ? format_duration(percentiles.p50_ns).text : "-",
	       totals->count ? format_duration(percentiles.p99_ns).text : "-",
	       format_count(totals->open_count).text,
	       totals->open_count ? format_duration(totals->oldest_ns).text : "-", type);
}

static void print_totals(const struct module_status *status)
{
	static const char row[] = "%9s %15s %9s %9s %7s %9s  %s\n";

	if (!has_totals(status)) {
		puts("\nNo totals are kept: the module was loaded with totals=0.");
		return;
	}
	printf("\nIn the %s since the module was loaded:\n\n",
	       format_duration(status->totals[0].duration_ns).text);
	printf(row, "WAIT", "COUNT", "P50", "P99", "OPEN", "OLDEST", "TYPE");
	for_each_lock_type(type, KONTEND_TRACED_TYPES)
		print_type_totals(&status->totals[type], row, lock_type_name(type));
}

static void print_text(const struct module_status *status)
{
	const struct kontend_info *info = &status->info;

	printf("module     loaded until %s; ABI version %u\n",
	       status->autoloaded ? "its last user ends" : "'kontend unload'", info->abi_version);
	printf("hook       %s (%s)\n", hook_name(info->hook), hook_meaning(info->hook));
	print_bits("blind to", blind_names, info->blind);
	if (info->blind & KONTEND_BLIND_SLEEPS)
		puts("  sleeps   " LABEL_SLEEP_TYPES "; 'kontend doctor' tells why");
	printf("clock      %s\n", clock_name(info));
	print_bits("features", feature_names, info->features);
	printf("missed     %s waits could not be timed; %s sleeping ones can be at once\n",
	       format_count(info->missed).text, format_count(info->max_waiters).text);
	printf("stacks     %s from the frame cache, %s unwound",
	       format_count(info->stacks_cached).text, format_count(info->stacks_unwound).text);
	if (info->stacks_checked)
		printf("; %s checked, %s wrong", format_count(info->stacks_checked).text,
		       format_count(info->stacks_wrong).text);
	printf("\nrecorders  %u of %u enabled\n", info->nr_recorders, info->max_recorders);
	print_resident(status);
	print_totals(status);
}

static void write_bits(struct json *json, const char *key, const char *const *names, uint64_t bits)
{
	json_array_begin(json, key);
	for (unsigned int i = 0; names[i]; i++)
		if (bits >> i & 1)
			json_string(json, NULL, names[i]);
	json_array_end(json);
}

static void write_resident(struct json *json, const struct module_status *status)
{
	json_object_begin(json, "resident");
	json_uint(json, "enables", status->info.resident_enables);
	json_bool(json, "unflushed", status->info.resident_unflushed);
	if (status->has_resident) {
		json_uint(json, "memory_bytes", status->resident_state.memory_bytes);
		json_uint(json, "depth", status->resident.stack_depth);
		json_uint(json, "table_bytes", status->resident.table_bytes);
		json_uint(json, "ring_bytes", status->resident.ring_bytes);
		json_uint(json, "min_wait_ns", status->resident.filter.min_wait_ns);
		write_bits(json, "merged", merge_names, status->resident.merges);
	}
	json_object_end(json);
}

static void write_totals(struct json *json, const struct module_status *status)
{
	json_uint(json, "duration_ns", status->totals[0].duration_ns);
	json_array_begin(json, "totals");
	for_each_lock_type(type, KONTEND_TRACED_TYPES) {
		const struct kontend_totals *totals = &status->totals[type];
		const struct percentiles percentiles = find_percentiles(totals);

		json_object_begin(json, NULL);
		json_string(json, "type", lock_type_name(type));
		json_uint(json, "count", totals->count);
		json_uint(json, "wait_ns", totals_wait_ns(totals));
		json_uint(json, "p50_ns", percentiles.p50_ns);
		json_uint(json, "p99_ns", percentiles.p99_ns);
		json_uint(json, "open_count", totals->open_count);
		json_uint(json, "oldest_open_ns", totals->oldest_ns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_module(struct json *json, const struct module_status *status)
{
	const struct kontend_info *info = &status->info;

	json_bool(json, "autoloaded", status->autoloaded);
	json_uint(json, "abi_version", info->abi_version);
	json_string(json, "hook", hook_name(info->hook));
	write_bits(json, "blind", blind_names, info->blind);
	json_string(json, "clock", clock_name(info));
	write_bits(json, "features", feature_names, info->features);
	json_uint(json, "missed", info->missed);
	json_uint(json, "max_waiters", info->max_waiters);
	json_uint(json, "recorders", info->nr_recorders);
	json_uint(json, "max_recorders", info->max_recorders);
	json_object_begin(json, "stacks");
	json_uint(json, "cached", info->stacks_cached);
	json_uint(json, "unwound", info->stacks_unwound);
	json_uint(json, "checked", info->stacks_checked);
	json_uint(json, "wrong", info->stacks_wrong);
	json_object_end(json);
	write_resident(json, status);
	if (has_totals(status))
		write_totals(json, status);
}

/* @status is NULL if the module is not loaded. */
static void print_status(const struct options *options, const struct module_status *status)
{
	struct json json = { .out = stdout };

	if (options->given & OPTION_JSON) {
		json_object_begin(&json, NULL);
		json_uint(&json, "version", 1);
		json_bool(&json, "loaded", status);
		if (status)
			write_module(&json, status);
		json_object_end(&json);
	} else if (status) {
		print_text(status);
	} else {
		puts("module     not loaded; 'kontend load' starts its totals");
	}
}

static int run_status(struct options *options)
{
	struct module_status status;

	if (!module_is_loaded()) {
		print_status(options, NULL);
		return EXIT_SUCCESS;
	}
	if (module_read_status(&status))
		return EXIT_FAILURE;
	print_status(options, &status);
	return EXIT_SUCCESS;
}

static const struct command status_command = {
	.name = "status",
	.group = COMMAND_MODULE,
	.summary = "show what the module sees, and its totals by lock type",
	.help = "Shows how spinlock waits are really being seen, the recorders, and the waits\n"
		"for the kernel's traced locks since the module was loaded. Never loads it.\n",
	.shared = OPTION_JSON,
	.run = run_status,
};
REGISTER_COMMAND(status_command);
