// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/counter_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "formats/table_cells.h"
#include "formats/grid.h"
#include "util/alloc.h"
#include "util/intern.h"

#define MOST_COLUMNS 32

struct column {
	const char *title; /* NULL ends a table */
	const char *name;
};

/* clang-format off */
/* A scope's columns are cut into tables that fit a terminal. */
static const struct column columns[NR_SCOPES][MOST_COLUMNS] = {
	[SCOPE_SYSTEM] = {
		{ "LOAD1", "load_1" }, { "LOAD5", "load_5" }, { "LOAD15", "load_15" },
		{ "PROCESSES", "processes" }, { "THREADS", "threads" },
		{ "PAGED-IN", "paged_in_bytes" }, { "PAGED-OUT", "paged_out_bytes" },
		{ "MAJFLT", "major_faults" }, { "STALLS", "allocation_stalls" },
		{ "KSWAPD", "kswapd_runs" }, { "RECLAIMED", "kswapd_reclaimed_pages" },
		{ "DIRECT", "direct_reclaimed_pages" }, { NULL },
		{ "FREE", "free_bytes" }, { "AVAILABLE", "available_bytes" },
		{ "SHARED", "shared_bytes" }, { "BUFFERS", "buffer_bytes" },
		{ "CACHED", "cached_bytes" }, { "DIRTY", "dirty_bytes" },
		{ "WRITEBACK", "writeback_bytes" }, { "ACTIVE", "active_bytes" },
		{ "INACTIVE", "inactive_bytes" },
	},
	[SCOPE_CPU] = {
		{ "BUSY", "busy_ns" }, { "IDLE", "idle_ns" }, { "INTERRUPT", "interrupt_ns" },
		{ "STEAL", "steal_ns" }, { "FREQUENCY", "frequency_hz" },
		{ "MAX", "max_frequency_hz" },
	},
	[SCOPE_CGROUP] = {
		{ "THROTTLES", "throttled" }, { "THROTTLED", "throttled_ns" },
		{ "CPU-SOME", "cpu_some_ns" }, { "CPU-FULL", "cpu_full_ns" },
		{ "MEM-SOME", "memory_some_ns" }, { "MEM-FULL", "memory_full_ns" },
		{ "IO-SOME", "io_some_ns" }, { "IO-FULL", "io_full_ns" },
	},
	[SCOPE_PROCESS] = {
		{ "USER", "user_ns" }, { "SYSTEM", "system_ns" }, { "RUNQUEUE", "run_queue_ns" },
		{ "IOWAIT", "io_wait_ns" }, { "IOWAITS", "io_waits" }, { "MINFLT", "minor_faults" },
		{ "MAJFLT", "major_faults" }, { "VOLCSW", "voluntary_switches" },
		{ "INVCSW", "involuntary_switches" }, { "MIGR", "migrations" },
		{ "THREADS", "threads" }, { NULL },
		{ "RESIDENT", "resident_bytes" }, { "SHARED", "shared_bytes" },
		{ "READ", "read_bytes" }, { "WRITTEN", "written_bytes" },
		{ "DISK-READ", "storage_read_bytes" }, { "DISK-WRITTEN", "storage_written_bytes" },
		{ NULL },
		{ "MAP-ANON", "mapped_anonymous_bytes" }, { "MAP-FILE", "mapped_file_bytes" },
		{ "MAP-SHARED", "mapped_shared_bytes" }, { "MAP-DEVICE", "mapped_device_bytes" },
		{ "MAP-DMABUF", "mapped_dma_buf_bytes" }, { "MALLOC-USED", "malloc_used_bytes" },
		{ "MALLOC-FREE", "malloc_free_bytes" }, { "MALLOC-MAPPED", "malloc_mapped_bytes" },
	},
	[SCOPE_THREAD] = {
		{ "USER", "user_ns" }, { "SYSTEM", "system_ns" }, { "RUNQUEUE", "run_queue_ns" },
		{ "IOWAIT", "io_wait_ns" }, { "IOWAITS", "io_waits" }, { "MINFLT", "minor_faults" },
		{ "MAJFLT", "major_faults" }, { "VOLCSW", "voluntary_switches" },
		{ "INVCSW", "involuntary_switches" }, { "MIGR", "migrations" },
		{ "S", "state" }, { "PRI", "priority" }, { "CPU", "cpu" },
	},
};
/* clang-format on */

/* The indexes of the thread and process columns that the code refers to. */
enum {
	USER,
	SYSTEM,
	RUN_QUEUE,
	STATE = 10,
	THREADS = 10
};

struct meaning {
	uint8_t unit;
	bool cumulative;
};

struct subject {
	char *label;
	uint64_t id;
	uint32_t named_as; /* the samples' subject when @label was made */
	uint32_t known; /* a bit for each column */
	bool sampled; /* in this period */
	bool gone;
	int64_t values[MOST_COLUMNS];
	int64_t earlier[MOST_COLUMNS]; /* at the period's start */
};

struct table {
	struct capture_sink sink;
	const struct capture *capture;
	uint32_t generation;
	FILE *out;
	size_t limit;
	struct meaning meanings[NR_SCOPES][MOST_COLUMNS];
	struct intern subjects[NR_SCOPES]; /* id -> struct subject */
	uint64_t first_ns;
	struct capture_period period;
};

static struct table *table_of(struct capture_sink *sink)
{
	return container_of(sink, struct table, sink);
}

static int find_column(const struct table *table, unsigned int scope, uint32_t name)
{
	const char *text = capture_string(table->capture, name);

	for (int i = 0; i < MOST_COLUMNS; i++)
		if (columns[scope][i].title && !strcmp(columns[scope][i].name, text))
			return i;
	return -1;
}

static int take_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	struct table *table = table_of(sink);
	int column = find_column(table, counter->scope, counter->name);

	if (column >= 0)
		table->meanings[counter->scope][column] =
			(struct meaning){ counter->unit, counter->cumulative };
	return 0;
}

static void forget_scope(struct intern *subjects, bool all)
{
	struct intern kept = { .value_size = subjects->value_size };

	for (uint32_t id = 0; id < subjects->count; id++) {
		struct subject *subject = intern_value(subjects, id);

		subject->named_as = UINT32_MAX;
		if (all || subject->gone)
			free(subject->label);
		else
			memcpy(intern_get(&kept, &subject->id, sizeof(subject->id), NULL), subject,
			       sizeof(*subject));
	}
	intern_clear(subjects);
	*subjects = kept;
}

/* Free the subjects that have exited, or @all of them. The others will be named again. */
static void forget_subjects(struct table *table, bool all)
{
	for (int scope = 0; scope < NR_SCOPES; scope++)
		forget_scope(&table->subjects[scope], all);
}

static int take_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct table *table = table_of(sink);
	int column = find_column(table, sample->scope, sample->name);
	struct subject *subject;

	if (column < 0)
		return 0;
	if (capture_was_reset(table->capture, &table->generation))
		forget_subjects(table, false);
	subject =
		intern_get(&table->subjects[sample->scope], &sample->id, sizeof(sample->id), NULL);
	if (!subject->label || subject->named_as != sample->subject) {
		free(subject->label);
		subject->label = subject_label(table->capture, sample);
		subject->named_as = sample->subject;
		subject->id = sample->id;
	}
	if (!(subject->known & 1U << column))
		subject->earlier[column] = sample->value;
	/* A counter that fell belongs to a new task with the same id. */
	else if (sample->value < subject->values[column])
		subject->earlier[column] = 0;
	subject->known |= 1U << column;
	subject->values[column] = sample->value;
	subject->sampled = true;
	if (sample->scope == SCOPE_THREAD && column == STATE)
		subject->gone = sample->value == 'X';
	else if (sample->scope == SCOPE_PROCESS && column == THREADS)
		subject->gone = !sample->value;
	return 0;
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct table *table = table_of(sink);

	table->period = *period;
	table->first_ns = table->first_ns ?: period->start_ns;
	return 0;
}

static int64_t demand_ns(const struct subject *subject)
{
	int64_t sum = 0;

	for (int column = USER; column <= RUN_QUEUE; column++)
		sum += subject->values[column] - subject->earlier[column];
	return sum;
}

static int busiest_first(const void *left, const void *right)
{
	const struct subject *a = *(struct subject *const *)left;
	const struct subject *b = *(struct subject *const *)right;

	if (demand_ns(a) != demand_ns(b))
		return demand_ns(a) > demand_ns(b) ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static void add_row(const struct table *table, struct grid *grid, unsigned int scope,
		    const struct subject *subject, uint32_t shown)
{
	for (; shown; shown &= shown - 1) {
		int column = __builtin_ctz(shown);
		const struct meaning *meaning = &table->meanings[scope][column];
		int64_t value = subject->values[column] -
				(meaning->cumulative ? subject->earlier[column] : 0);

		grid_add_figure(grid, subject->known & 1U << column ?
					      quantity_text(meaning->unit, value).text :
					      "-");
	}
	grid_add_text(grid, scope == SCOPE_SYSTEM ? "" : subject->label);
	grid_end_row(grid);
}

/* The columns in @shown that any of the rows has. */
static void print_grid(const struct table *table, unsigned int scope, struct subject **rows,
		       size_t count, uint32_t shown)
{
	static const char *const titles[] = { "THREAD", "PROCESS", "", "", "CGROUP" };
	struct grid grid = { 0 };
	uint32_t known = 0;

	for (size_t i = 0; i < count; i++)
		known |= rows[i]->known;
	shown &= known;
	if (!shown)
		return;
	for (uint32_t rest = shown; rest; rest &= rest - 1)
		grid_add_figure(&grid, columns[scope][__builtin_ctz(rest)].title);
	grid_add_text(&grid, titles[scope]);
	grid_end_row(&grid);
	for (size_t i = 0; i < count; i++)
		if (rows[i]->known & shown)
			add_row(table, &grid, scope, rows[i], shown);
	fputc('\n', table->out);
	grid_print(&grid, table->out, 0);
	grid_clear(&grid);
}

static void print_scope(const struct table *table, unsigned int scope)
{
	const struct intern *subjects = &table->subjects[scope];
	struct subject **rows = xcalloc(subjects->count + 1, sizeof(struct subject *));
	bool ranked = scope == SCOPE_THREAD || scope == SCOPE_PROCESS;
	size_t count = 0, nr_shown;
	uint32_t shown = 0;

	for (uint32_t id = 0; id < subjects->count; id++) {
		rows[count] = intern_value(subjects, id);
		count += !ranked || rows[count]->sampled;
	}
	if (ranked)
		qsort(rows, count, sizeof(struct subject *), busiest_first);
	nr_shown = ranked ? MIN(count, table->limit) : count;
	for (int column = 0; column < MOST_COLUMNS; column++) {
		if (columns[scope][column].title) {
			shown |= 1U << column;
		} else {
			print_grid(table, scope, rows, nr_shown, shown);
			shown = 0;
		}
	}
	grid_print_hidden(table->out, count - nr_shown);
	free(rows);
}

static int print_period(struct capture_sink *sink)
{
	static const unsigned int order[] = { SCOPE_SYSTEM, SCOPE_CPU, SCOPE_CGROUP, SCOPE_PROCESS,
					      SCOPE_THREAD };
	struct table *table = table_of(sink);
	const struct capture_period *period = &table->period;

	fprintf(table->out, "%sAt %s, with what was counted in the last %s:\n",
		period->start_ns == table->first_ns ? "" : "\n",
		format_duration(period->end_ns - table->first_ns).text,
		format_duration(period->end_ns - period->start_ns).text);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const struct intern *subjects = &table->subjects[order[i]];

		print_scope(table, order[i]);
		for (uint32_t id = 0; id < subjects->count; id++) {
			struct subject *subject = intern_value(subjects, id);

			memcpy(subject->earlier, subject->values, sizeof(subject->earlier));
			subject->sampled = false;
		}
	}
	return fflush(table->out) ? -errno : 0;
}

struct capture_sink *counter_table_new(FILE *out, size_t limit)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->sink = (struct capture_sink){ .counter = take_counter,
					     .sample = take_sample,
					     .period = take_period,
					     .period_end = print_period };
	table->out = out;
	table->limit = limit;
	for (int scope = 0; scope < NR_SCOPES; scope++)
		table->subjects[scope].value_size = sizeof(struct subject);
	return &table->sink;
}

void counter_table_use(struct capture_sink *sink, const struct capture *capture)
{
	table_of(sink)->capture = capture;
	forget_subjects(table_of(sink), false);
}

void counter_table_free(struct capture_sink *sink)
{
	forget_subjects(table_of(sink), true);
	free(table_of(sink));
}
