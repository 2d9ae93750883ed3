// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/counter_text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formats/table_cells.h"
#include "util/alloc.h"
#include "util/memstream.h"

/* A file can claim any number of absent counters. */
#define MAX_REASONS 64

/* The sampled counters that most often explain a stall. */
static const struct {
	enum capture_scope scope;
	const char *pattern;
} telling[] = {
	{ SCOPE_THREAD, "run_queue_ns" },
	{ SCOPE_THREAD, "io_wait_ns" },
	{ SCOPE_THREAD, "involuntary_switches" },
	{ SCOPE_PROCESS, "user_ns" },
	{ SCOPE_PROCESS, "system_ns" },
	{ SCOPE_PROCESS, "*_faults" },
	{ SCOPE_PROCESS, "resident_bytes" },
	{ SCOPE_PROCESS, "storage_*" },
	{ SCOPE_SYSTEM, "load_1" },
	{ SCOPE_SYSTEM, "available_bytes" },
	{ SCOPE_SYSTEM, "major_faults" },
	{ SCOPE_SYSTEM, "allocation_stalls" },
	{ SCOPE_SYSTEM, "kswapd_runs" },
	{ SCOPE_SYSTEM, "missed_*" },
	{ SCOPE_CPU, "busy_ns" },
	{ SCOPE_CPU, "interrupt_ns" },
	{ SCOPE_CPU, "steal_ns" },
	{ SCOPE_CPU, "frequency_hz" },
	{ SCOPE_CGROUP, "throttled_ns" },
	{ SCOPE_CGROUP, "*_some_ns" },
};

/* The other counters' names read well as words. */
static const struct {
	const char *name;
	const char *title;
} titles[] = {
	{ "user_ns", "CPU time in programs" },
	{ "system_ns", "CPU time in the kernel" },
	{ "minor_faults", "Page faults without I/O" },
	{ "major_faults", "Page faults with I/O" },
	{ "voluntary_switches", "Sleeps" },
	{ "involuntary_switches", "Preemptions" },
	{ "run_queue_ns", "Waiting for a CPU" },
	{ "migrations", "Moves between CPUs" },
	{ "io_wait_ns", "Waiting for I/O" },
	{ "io_waits", "Waits for I/O" },
	{ "cpu", "Number of the CPU" },
	{ "read_bytes", "Read by system calls" },
	{ "written_bytes", "Written by system calls" },
	{ "storage_read_bytes", "Read from storage" },
	{ "storage_written_bytes", "Written to storage" },
	{ "paged_in_bytes", "Read from storage" },
	{ "paged_out_bytes", "Written to storage" },
	{ "writeback_bytes", "Memory being written back" },
	{ "load_1", "Load over 1 minute" },
	{ "load_5", "Load over 5 minutes" },
	{ "load_15", "Load over 15 minutes" },
	{ "kswapd_runs", "Runs of kswapd" },
	{ "kswapd_reclaimed_pages", "Pages reclaimed by kswapd" },
	{ "direct_reclaimed_pages", "Pages reclaimed directly" },
	{ "steal_ns", "Time taken by the hypervisor" },
	{ "frequency_hz", "CPU frequency" },
	{ "max_frequency_hz", "Limit of CPU frequency" },
	{ "throttled", "Periods throttled by a CPU quota" },
	{ "throttled_ns", "Throttled by a CPU quota" },
	{ "cpu_some_ns", "Some threads waiting for a CPU" },
	{ "cpu_full_ns", "All threads waiting for a CPU" },
	{ "memory_some_ns", "Some threads waiting for memory" },
	{ "memory_full_ns", "All threads waiting for memory" },
	{ "io_some_ns", "Some threads waiting for I/O" },
	{ "io_full_ns", "All threads waiting for I/O" },
};

/* "dirty_bytes" gives "Dirty memory". */
static char *name_in_words(const char *name, enum capture_unit unit)
{
	const char *noun = unit == UNIT_BYTES ? " memory" : unit == UNIT_NS ? " time" : "";
	const char *end = (*noun ? strrchr(name, '_') : NULL) ?: name + strlen(name);
	char *words = xasprintf("%.*s%s", (int)(end - name), name, noun);

	for (char *gap = words; (gap = strchr(gap, '_'));)
		*gap = ' ';
	*words = toupper((unsigned char)*words);
	return words;
}

char *counter_title(const struct capture *capture, const struct counter_sum *sum)
{
	const char *name = capture_string(capture, sum->info.name);

	if (sum->info.scope == SCOPE_NAMED)
		return xasprintf("%s", name);
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
		if (!strcmp(titles[i].name, name))
			return xasprintf("%s", titles[i].title);
	}
	return name_in_words(name, sum->info.unit);
}

bool counter_is_telling(const struct capture *capture, const struct counter_sum *sum)
{
	for (size_t i = 0; i < ARRAY_SIZE(telling); i++) {
		if (telling[i].scope == sum->info.scope &&
		    !fnmatch(telling[i].pattern, capture_string(capture, sum->info.name), 0))
			return !sum->info.cumulative || sum->increase;
	}
	return false;
}

char *counter_reading(const struct counter_sum *sum, uint64_t duration_ns)
{
	enum capture_unit unit = sum->info.unit;
	struct unit_text increase = quantity_text(unit, MIN(sum->increase, INT64_MAX));
	struct unit_text min = quantity_text(unit, sum->min), max = quantity_text(unit, sum->max);
	double rate = duration_ns ? (double)sum->increase * NS_PER_SECOND / duration_ns : 0;

	if (!sum->info.cumulative && !strcmp(min.text, max.text))
		return xasprintf("%s", min.text);
	if (!sum->info.cumulative)
		return xasprintf("%s to %s", min.text, max.text);
	if (rate < 1 || rate >= (double)INT64_MAX)
		return xasprintf("%s", increase.text);
	return xasprintf("%s (%s/s)", increase.text, quantity_text(unit, llround(rate)).text);
}

static char *absence_note(const struct annotation_totals *totals, uint32_t node, uint32_t reason)
{
	const struct capture *capture = totals->capture;
	const char *separator = ": ";
	unsigned int scope = NR_SCOPES;
	size_t length;
	char *text;
	FILE *out = xopen_memstream(&text, &length);

	fputs("Not available", out);
	if (annotation_totals_needs_origins(totals))
		fprintf(out, " on %s", capture_string(capture, capture_node(capture, node)->name));
	fprintf(out, " (%s)", capture_string(capture, reason));
	for (uint32_t i = 0; i < totals->counters.count; i++) {
		const struct counter_sum *sum = intern_value(&totals->counters, i);

		if (sum->info.node != node || sum->info.absent != reason)
			continue;
		fputs(separator, out);
		if (sum->info.scope != scope)
			fprintf(out, "%s ", scope_name(sum->info.scope));
		fputs(capture_string(capture, sum->info.name), out);
		scope = sum->info.scope;
		separator = ", ";
	}
	fputc('.', out);
	xclose_memstream(out);
	return text;
}

char **absence_notes(const struct annotation_totals *totals)
{
	char **notes = xcalloc(MAX_REASONS + 2, sizeof(*notes));
	struct intern reasons = { 0 };

	for (uint32_t i = 0; i < totals->counters.count && reasons.count <= MAX_REASONS; i++) {
		const struct counter_sum *sum = intern_value(&totals->counters, i);
		const uint32_t key[] = { sum->info.node, sum->info.absent };
		uint32_t id;

		if (!sum->info.absent)
			continue;
		id = intern_add(&reasons, key, sizeof(key));
		if (id == MAX_REASONS)
			notes[id] = xasprintf("More are not available; --json lists them all.");
		else if (!notes[id])
			notes[id] = absence_note(totals, key[0], key[1]);
	}
	intern_clear(&reasons);
	return notes;
}
