// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/thread_times.h"

#include "analysis/thread_times.h"
#include "util/alloc.h"
#include "util/units.h"

static const struct {
	const char *field;
	const char *words;
	const char *narrowed_words; /* if filters leave out some of the threads' lock waits */
} parts[NR_THREAD_PARTS] = {
	[PART_RUNNING] = { "running_ns", "running" },
	[PART_CPU_WAIT] = { "cpu_wait_ns", "waiting for a CPU" },
	[PART_LOCKS] = { "locks_ns", "on locks", "in lock waits that pass the filters" },
	[PART_IO] = { "io_ns", "on I/O" },
	[PART_OTHER] = { "other_sleep_ns", "in other sleep", "in other waits and sleep" },
};

char *thread_times_text(const struct summary *summary)
{
	struct thread_times times;
	char *text = NULL;

	if (!thread_times_of(summary, &times))
		return NULL;
	for (enum thread_part part = 0; part < NR_THREAD_PARTS; part++) {
		const char *words = summary->threads.is_narrowed ? parts[part].narrowed_words :
								   NULL;

		if (part == PART_LOCKS && summary_is_of_sleeps(summary))
			continue;
		xappendf(&text, "%s %s %s (%s)",
			 text ? "," : "Thread time:", format_duration(times.ns[part]).text,
			 words ?: parts[part].words,
			 format_percent(times.ns[part], times.total_ns).text);
	}
	return text;
}

const char *thread_times_hint(const struct summary *summary)
{
	struct thread_times times;

	if (!thread_times_of(summary, &times) || summary->threads.is_narrowed ||
	    (summary->measured_types & SLEEP_TYPE) || times.ns[PART_OTHER] <= times.total_ns / 2 ||
	    times.ns[PART_LOCKS] >= times.total_ns / 20)
		return NULL;
	return "To rank the other sleep by stack, measure with --type sleep.";
}

void thread_times_json(struct json *json, const struct summary *summary)
{
	struct thread_times times;

	if (!thread_times_of(summary, &times))
		return;
	json_newline(json);
	json_object_begin(json, "thread_time");
	json_uint(json, "total_ns", times.total_ns);
	for (enum thread_part part = 0; part < NR_THREAD_PARTS; part++)
		json_uint(json, parts[part].field, times.ns[part]);
	json_bool(json, "narrowed", summary->threads.is_narrowed);
	json_uint(json, "overflows", summary->threads.overflows);
	json_object_end(json);
}
