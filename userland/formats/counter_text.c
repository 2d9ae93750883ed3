// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/counter_text.h"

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
