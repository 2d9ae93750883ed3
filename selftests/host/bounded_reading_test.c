// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random captures give the same report whether the dictionary is collected and the rows are merged
 * or not, and whether the recorder reset its dictionary or not.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "capture/remap_ids.h"
#include "file/writer.h"
#include "formats/csv.h"
#include "formats/holds.h"
#include "formats/report_json.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/memstream.h"
#include "util/units.h"

#include "kselftest_harness.h"

#define START_NS (1000 * NS_PER_SECOND)
#define WALL_OFFSET_NS (1767321800 * NS_PER_SECOND)
#define PERIODS 24
#define WAITS 40
/* Waits that last for several periods. */
#define STUCK 3
#define LITTLE_ROOM 800

enum mode {
	WHOLE,
	COLLECTED, /* after every period, with no merging */
	MERGED,
};

/* Items are made with the ids of @made, and written with those of @live, which may be reset. */
static struct capture *made, *live;
static struct id_map map;
static struct capture_sink *sink;
static uint32_t node;

static uint32_t text(const char *name, unsigned int number)
{
	char buffer[32];

	snprintf(buffer, sizeof(buffer), "%s%u", name, number);
	return capture_add_text(made, buffer);
}

static uint32_t task(uint32_t tid)
{
	uint32_t pid = tid & ~1;

	return capture_add_task(made, &(struct capture_task){ tid, pid, text("thread", tid % 3),
							      text("program", pid % 3),
							      text("/group", pid % 5), 0,
							      text("", 1 + pid / 8) });
}

/* The kernel's frames, then a C library's, then the program's. */
static uint32_t random_stack(void)
{
	size_t count = 1 + random() % 5, first = random() % count;
	uint32_t frames[5];

	for (size_t i = first; i < count; i++) {
		const struct capture_frame frame = {
			.address = 1 + random() % 1000,
			.function = text("function", 10 * i + random() % 2),
			.object = i < 2 ? 0 : text(i == 2 ? "/lib/libc.so." : "/bin/app", 6),
			.user = i >= 2,
		};

		frames[i] = capture_add_frame(made, &frame);
	}
	return capture_add_stack(made, frames + first, count - first);
}

static uint32_t random_site(uint32_t tid, uint32_t holder_wait)
{
	static const uint8_t types[] = { KONTEND_LOCK_SPINLOCK, KONTEND_LOCK_MUTEX,
					 KONTEND_LOCK_PTHREAD_MUTEX };
	unsigned int instance = random() % 30;
	const struct capture_lock lock = { 1 + instance, text("lock", instance % 3),
					   NAMED_BY_MEMBER, .object = text("file", instance % 7) };
	struct capture_site site = { node, capture_add_lock(made, &lock), random_stack(), task(tid),
				     .type = types[instance % 3] };

	if (site.type != KONTEND_LOCK_SPINLOCK) {
		site.holder = task(100 + random() % 200);
		site.holder_state = KONTEND_HOLDER_RUNNING + random() % 2;
		site.holder_stack = random_stack();
		site.holder_wait = holder_wait;
	}
	return capture_add_site(made, &site);
}

static uint32_t written(enum capture_kind kind, uint32_t id)
{
	remap_id(&map, kind, &id);
	return id;
}

static void add_wait(struct row_table *rows, uint32_t site, uint64_t time_ns, uint64_t ns)
{
	const struct capture_wait wait = { written(CAPTURE_SITE, site), random() % 4, time_ns,
					   .wait_ns = ns, .spin_ns = ns / 3 };

	stats_add_wait(row_table_stats(rows, wait.site, wait.cpu), &wait);
	sink_wait(sink, &wait);
}

static void add_annotations(uint64_t start_ns, uint64_t end_ns)
{
	struct capture_annotation annotation = { written(CAPTURE_NODE, node), .time_ns = end_ns };

	annotation.task = written(CAPTURE_TASK, task(100 + random() % 200));
	annotation.name = written(CAPTURE_STRING, text("step", random() % 9));
	annotation.kind = random() % 2 ? ANNOTATION_INTERVAL : ANNOTATION_COUNTER;
	annotation.interval.start_ns = start_ns;
	annotation.interval.end_ns = end_ns;
	sink_annotation(sink, &annotation);
}

static void add_holds(const struct row_table *rows)
{
	for (uint32_t i = 0; i < row_table_count(rows); i += 4) {
		const struct capture_row *row = row_table_row(rows, i);
		struct capture_site site = *capture_site(live, row->site);

		site.waiter = 0;
		sink_hold(sink,
			  &(struct capture_hold){ capture_add_site(live, &site), row->stats });
	}
}

/* A stuck wait's holder changes now and then, which takes its time back from the earlier site. */
static void add_period(uint64_t start_ns, struct capture_waiter *stuck)
{
	uint64_t end_ns = start_ns + NS_PER_SECOND;
	struct row_table rows = { 0 };

	for (int i = 0; i < STUCK; i++) {
		if (stuck[i].site && random() % 4 == 0) {
			add_wait(&rows, stuck[i].site, start_ns + 1 + i,
				 stuck[i].elapsed_ns + 1 + i);
			stuck[i].site = 0;
		}
	}
	for (uint64_t i = 1; i <= WAITS; i++)
		add_wait(&rows, random_site(100 + random() % 200, i % 5 ? 0 : random_site(99, 0)),
			 start_ns + i * 20 * NS_PER_MS, 1 + random() % (19 * NS_PER_MS));
	add_annotations(start_ns, end_ns);
	sink_period(sink,
		    &(struct capture_period){ written(CAPTURE_NODE, node), 0, start_ns, end_ns });
	row_table_emit(&rows, sink);
	for (int i = 0; i < STUCK; i++) {
		struct capture_site site;
		struct capture_waiter waiter;

		if (!stuck[i].site)
			stuck[i] = (struct capture_waiter){ random_site(2 + i, 0),
							    .elapsed_ns = -NS_PER_MS *
									  (1 + random() % 900) };
		site = *capture_site(made, stuck[i].site);
		site.holder = task(100 + random() % 2);
		stuck[i].site = capture_add_site(made, &site);
		stuck[i].time_ns = end_ns;
		stuck[i].elapsed_ns += NS_PER_SECOND;
		waiter = stuck[i];
		waiter_visit_ids(&waiter, remap_id, &map);
		sink_waiter(sink, &waiter);
	}
	add_holds(&rows);
	sink_period_end(sink);
	row_table_clear(&rows);
}

/* Returns its path. */
static char *make_capture(unsigned int first_period, bool resets)
{
	FILE *file = fdopen(memfd_create("capture", 0), "w");
	uint64_t start_ns = START_NS + first_period * NS_PER_SECOND;
	struct capture_waiter stuck[STUCK] = { 0 };
	struct writer *writer;

	srandom(1 + first_period);
	made = capture_new();
	live = capture_new();
	map = (struct id_map){ .from = made, .to = live };
	node = capture_add_node(made, &(struct capture_node){ text("host", 0), .nr_cpus = 4,
							      .wall_offset_ns = WALL_OFFSET_NS });
	writer = writer_new(live, file, CAPTURE_HAS_EVENTS, WALL_OFFSET_NS + start_ns);
	writer_keep_first_node(writer);
	sink = writer_sink(writer);
	for (int i = 0; i < PERIODS; i++) {
		add_period(start_ns + i * NS_PER_SECOND, stuck);
		if (resets && i % 3 == 1) {
			/* The wall clock has been set meanwhile. */
			const struct capture_node stepped = { .wall_offset_ns =
								      WALL_OFFSET_NS + i };

			capture_reset(live);
			id_map_forget(&map);
			map.node = capture_add_node(live, &stepped);
		}
	}
	writer_finish(writer);
	return xasprintf("/proc/self/fd/%d", fileno(file));
}

static bool always(struct capture_sink *last)
{
	return true;
}

static struct summary *summarize(struct request request, const struct query *query, enum mode mode)
{
	struct capture *capture = capture_new();
	struct summary *summary = summary_new(capture);

	request.origin = FROM_FILES;
	request.wants = WANT_RECORDING | WANT_WAITERS | WANT_PASSED_TIME;
	summary_note_intervals(summary, capture);
	if (mode != WHOLE) {
		summary_bound(summary, capture, query, false,
			      mode == MERGED ? LITTLE_ROOM : SUMMARY_USUAL_ROOM);
		summary->sink.is_full = always;
	}
	if (session_read_once(capture, &request, &summary->sink))
		abort();
	summary_finish(summary);
	return summary;
}

static struct ranking *without_instances(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->nr_groups; i++)
		ranking->groups[i].instances = 0;
	return ranking;
}

/* The whole report in JSON, or else the rows and holds, but for the numbers of their locks. */
static char *report(const struct summary *summary, const struct query *query, bool is_whole)
{
	struct ranking *ranking = ranking_new(summary, query);
	struct ranking *holds = ranking_of_holds(summary, query);
	size_t length;
	char *output;
	FILE *out = xopen_memstream(&output, &length);

	if (is_whole) {
		ranking->holds = holds;
		report_json_write(out, ranking, true);
	} else {
		csv_write(out, without_instances(ranking));
		holds_write_csv(out, without_instances(holds));
	}
	xclose_memstream(out);
	return output;
}

static const struct request *const requests[] = {
	&(struct request){ .nr_paths = 1 },
	&(struct request){ .nr_paths = 1, .infer_holders = true },
	&(struct request){ .nr_paths = 1, .since = "+5500ms", .until = "+17500ms" },
	&(struct request){ .nr_paths = 1, .filter = { .min_wait_ns = 15 * NS_PER_MS } },
	&(struct request){ .nr_paths = 1, .filter = { .cgroup = "/group2" } },
	&(struct request){ .nr_paths = 1, .filter = { .pids = { 20 }, .nr_pids = 1 } },
	&(struct request){ .nr_paths = 2 },
};

TEST(collecting_and_forgetting_change_nothing)
{
	char *plain[2] = { make_capture(0, false), make_capture(PERIODS / 2, false) };
	char *forgetful[2] = { make_capture(0, true), make_capture(PERIODS / 2, true) };
	const struct query query = { { KEY_ADDRESS, KEY_THREAD, KEY_HOLDER, KEY_STACK, KEY_CPU },
				     5 };
	size_t nr_freed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct request request = *requests[i];
		struct summary *whole, *collected;
		char *expected;

		request.paths = plain;
		whole = summarize(request, &query, WHOLE);
		collected = summarize(request, &query, COLLECTED);
		expected = report(whole, &query, true);
		ASSERT_NE(0, whole->totals.count);
		nr_freed += capture_size(whole->capture) - capture_size(collected->capture);
		ASSERT_EQ(0, strcmp(expected, report(collected, &query, true)))
		TH_LOG("request %zu", i);
		request.paths = forgetful;
		ASSERT_EQ(0, strcmp(expected,
				    report(summarize(request, &query, COLLECTED), &query, true)))
		TH_LOG("request %zu", i);
	}
	EXPECT_GT(nr_freed, PERIODS * WAITS);
}

static bool merging_keeps_rows(const struct request *request, const struct query *query)
{
	struct summary *whole = summarize(*request, query, WHOLE);
	struct summary *merged = summarize(*request, query, MERGED);

	return !strcmp(report(whole, query, false), report(merged, query, false)) &&
	       !memcmp(&whole->timeline, &merged->timeline, sizeof(whole->timeline));
}

TEST(merging_keeps_what_each_key_shows)
{
	char *path = make_capture(0, true);

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (key_has(key, KEY_NEEDS_EVENTS))
			continue;
		EXPECT_TRUE(merging_keeps_rows(&(struct request){ .paths = &path, .nr_paths = 1 },
					       &(struct query){ { key }, 1 }))
		TH_LOG("--by %s", key_name(key));
	}
}

TEST(merging_keeps_what_each_filter_leaves)
{
	char *paths[2] = { make_capture(0, false), make_capture(PERIODS / 2, true) };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct request request = *requests[i];

		request.paths = paths;
		EXPECT_TRUE(merging_keeps_rows(&request, &QUERY_DEFAULT))
		TH_LOG("request %zu", i);
	}
}

TEST(merging_leaves_fewer_rows_and_says_so)
{
	char *path = make_capture(0, false);
	const struct request request = { .paths = &path, .nr_paths = 1 };
	struct summary *merged = summarize(request, &QUERY_DEFAULT, MERGED);

	EXPECT_LT(summary_nr_rows(merged), summary_nr_rows(summarize(request, NULL, WHOLE)));
	EXPECT_NE(NULL, strstr(report(merged, &QUERY_DEFAULT, true), "\"merged_rows\":"));
}

TEST_HARNESS_MAIN
