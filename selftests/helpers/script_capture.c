// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes the capture that a script describes, through the real writer.
 *
 * Times are microseconds from 2026-01-02 03:00:00 UTC, which is 1000 s on the node's clock.
 * Thread N is "tN", of the process "app" whose id is N rounded down to a hundred. Words may
 * hold \xNN escapes. A LOCK is named by its symbol, or if it is "in:NAME" by its caller. A FRAME
 * may end in "@FILE", and then needs no name.
 *
 * The lines, of which "node" comes before any item, are:
 *
 *  start TIME [no-events]              before all others, if the capture starts later than 0
 *  command TEXT                        the recorder's command line, before "node"
 *  types LIST|unknown                  those measured, as for --type, before "node"
 *  sleeps                              from here on, the module saw applications' waits
 *  untimed                             the next waiter is not being timed
 *  node NAME [WORKER-TYPE TAG NUMBER]
 *  wait TID START END LOCK TYPE [lost|dropped|HOLDER]   lost has no event, dropped no row
 *  spun TIME                           how long the next wait spent spinning
 *  held STATE [FRAME,... [CGROUP]]     the next site's holder; an application's frame starts with @
 *  behind TID LOCK TYPE [HOLDER]       a site, which the next site's holder itself waited at
 *  object TEXT                         what the next site's lock belongs to
 *  waiter TID START|unknown LOCK TYPE [HOLDER [SEEN]]   listed by the period that ends next
 *  hold TID LENGTH LOCK TYPE [at-least|dropped]   in the period that ends next; "held" gives code
 *  interval TID START END NAME
 *  call|return TID TIME NAME
 *  message TID TIME TEXT [TYPE]
 *  entry TID TIME TYPE KEY DATA
 *  value TID TIME NAME VALUE           a named counter
 *  loss TID TIME COUNT                 of the kernel's ring if TID is 0
 *  counter SCOPE NAME UNIT cumulative|level|REASON
 *  sample SCOPE NAME ID TIME VALUE
 *  timer NAME LENGTH...                in the period that ends next
 *  threads OPTIONS RUNNING QUEUED LOCK IO-LOCK IO SLEEP [OVERFLOWS]   likewise
 *  watched START END ARMED [WITHHELD]  the spinlock watch, likewise
 *  period END [BLIND [HIDDEN]]
 */
#include <err.h>
#include <linux/kontend_annotation.h>
#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "analysis/summary.h"
#include "file/writer.h"
#include "stages/held_period.h"
#include "util/alloc.h"
#include "util/units.h"

#define START_NS (1000 * NS_PER_SECOND)
#define START_WALL_NS (1767322800 * NS_PER_SECOND)
#define MAX_WORDS 16

static struct capture *capture;
static struct capture_sink *sink;
static struct summary *sums; /* of the period so far */
static struct capture_period period = { .start_ns = START_NS };
static char *words[MAX_WORDS];
static size_t lengths[MAX_WORDS];
static uint64_t seq;
static struct writer *writer;
static uint32_t flags = CAPTURE_HAS_EVENTS, command, types = KONTEND_DEFAULT_TYPES;
static uint64_t spin_ns;
static uint32_t site_flags, waiter_flags;
static struct capture_site blame; /* for the next site */
static uint32_t object; /* of the next site's lock */
static struct held_period listed;

static void split(char *line)
{
	for (int i = 0; i < MAX_WORDS; i++) {
		char *in = strtok(i ? NULL : line, " \t\n"), *out = in;

		words[i] = in;
		for (; in && *in; in++) {
			if (!strncmp(in, "\\x", 2) && in[2] && in[3]) {
				*out++ = strtoul((char[]){ in[2], in[3], 0 }, NULL, 16);
				in += 3;
			} else {
				*out++ = *in;
			}
		}
		lengths[i] = out - words[i];
		if (out)
			*out = '\0';
	}
}

static bool is(int word, const char *text)
{
	return words[word] && !strcmp(words[word], text);
}

static uint64_t number(int word)
{
	return words[word] ? strtoull(words[word], NULL, 0) : 0;
}

static uint64_t moment(int word)
{
	return START_NS + number(word) * NS_PER_US;
}

static uint32_t string(int word)
{
	return words[word] ? capture_add_text(capture, words[word]) : 0;
}

static unsigned int choice(int word, const char *(*name)(unsigned int))
{
	for (unsigned int i = 0; i < FILE_MAX_LOCK_TYPES; i++) {
		if (is(word, name(i)))
			return i;
	}
	errx(1, "unknown word: %s", words[word]);
}

static uint32_t task(uint32_t tid)
{
	char comm[16];
	struct capture_task entry = { .tid = tid, .pid = tid / 100 * 100 };

	if (!tid)
		return 0;
	snprintf(comm, sizeof(comm), "t%u", tid);
	entry.comm = capture_add_text(capture, comm);
	entry.process_comm = capture_add_text(capture, "app");
	entry.cgroup = capture_add_text(capture, "/app");
	return capture_add_task(capture, &entry);
}

static void set_start(void)
{
	period.start_ns = moment(1);
	flags = is(2, "no-events") ? 0 : CAPTURE_HAS_EVENTS;
}

static void set_command(void)
{
	command = string(1);
}

static void set_types(void)
{
	types = 0;
	if (!is(1, "unknown") && parse_lock_types("types", words[1], &types))
		exit(1);
}

static void set_watch(void)
{
	period.spin_watch = (struct kontend_spin_watch){ number(3) * NS_PER_US,
							 number(4) * NS_PER_US, moment(1),
							 moment(2) };
}

static void set_threads(void)
{
	period.threads.filter = string(1);
	for (int i = 0; i < KONTEND_NR_THREAD_STATES; i++)
		period.threads.ns[i] = number(2 + i) * NS_PER_US;
	period.threads.overflows = number(2 + KONTEND_NR_THREAD_STATES);
}

static void set_spin(void)
{
	spin_ns = number(1) * NS_PER_US;
}

static void set_sleeps(void)
{
	site_flags = SITE_IS_SLEEP;
}

static void set_untimed(void)
{
	waiter_flags = WAITER_IS_UNTIMED;
}

static void start_writing(void)
{
	if (!writer)
		writer = writer_new(capture, stdout, flags,
				    START_WALL_NS + period.start_ns - START_NS);
	sink = writer_sink(writer);
}

static void set_node(void)
{
	const struct capture_node node = {
		.name = string(1),
		.nr_cpus = words[2] ? 0 : 2,
		.wall_offset_ns = START_WALL_NS - START_NS,
		.command = command,
		.is_worker = !!words[2],
		.worker_type = string(2),
		.tag = string(3),
		.worker = number(4),
		.types = words[2] ? 0 : types,
	};

	period.node = capture_add_node(capture, &node);
	start_writing();
}

static void set_held(void)
{
	uint32_t frames[MAX_WORDS];
	size_t count = 0;

	for (char *name; count < MAX_WORDS && (name = strsep(&words[2], ","));) {
		struct capture_frame frame = { .user = *name == '@' };
		char *file = name + frame.user;

		frame.function = capture_add_text(capture, strsep(&file, "@"));
		frame.object = capture_add_text(capture, file ?: "");
		frame.address = 0x500000 + frame.function;
		frames[count++] = capture_add_frame(capture, &frame);
	}
	blame.holder_state = choice(1, holder_state_name);
	blame.holder_stack = capture_add_stack(capture, frames, count);
	blame.throttled_by = string(3);
}

/* The lock is the word @at, and its type and holder follow. */
static uint32_t add_site(int at)
{
	bool is_unnamed = words[at] && !strncmp(words[at], "in:", 3);
	const struct capture_lock lock = {
		.address = 0x1000 + string(at) + 0x10000ULL * object,
		.name = is_unnamed ? capture_add_text(capture, words[at] + 3) : string(at),
		.named_by = is_unnamed ? NAMED_BY_CALLER : NAMED_BY_SYMBOL,
		.object = object,
	};
	struct capture_site site = { .node = period.node,
				     .type = choice(at + 1, lock_type_name),
				     .holder_state = blame.holder_state,
				     .holder_stack = blame.holder_stack,
				     .holder_wait = blame.holder_wait,
				     .throttled_by = blame.throttled_by };
	const struct capture_frame frame = {
		.address = 0x400000 + site.type,
		.user = site.type >= KONTEND_LOCK_USER,
		.function = capture_add_text(capture,
					     site.type >= KONTEND_LOCK_USER ? "serve" : "fault"),
	};

	site.stack =
		capture_add_stack(capture, &(uint32_t){ capture_add_frame(capture, &frame) }, 1);
	if (lock_type_in(site.type, KONTEND_SLEEP_TYPES))
		site.flags = site_flags;
	site.lock = capture_add_lock(capture, &lock);
	site.waiter = task(number(1));
	site.holder = task(number(at + 2));
	blame = (struct capture_site){ 0 };
	object = 0;
	return capture_add_site(capture, &site);
}

static void set_object(void)
{
	object = string(1);
}

static void set_behind(void)
{
	blame.holder_wait = add_site(2);
}

static void add_wait(void)
{
	const struct capture_wait wait = { .site = add_site(4),
					   .time_ns = moment(3),
					   .seq = seq++,
					   .wait_ns = moment(3) - moment(2),
					   .spin_ns = spin_ns };
	struct capture_row row = { .site = wait.site };

	spin_ns = 0;
	if (!is(6, "lost") && flags)
		sink_wait(sink, &wait);
	if (is(6, "dropped")) {
		period.dropped_count++;
		period.dropped_wait_ns += wait.wait_ns;
		return;
	}
	stats_add_wait(&row.stats, &wait);
	sink_row(&sums->sink, &row);
	stats_clear(&row.stats);
}

/* Until the period ends, @elapsed_ns holds the start. */
static void add_waiter(void)
{
	uint32_t site = add_site(3);
	const struct capture_waiter waiter = {
		.site = site,
		.holder_stack = capture_site(capture, site)->holder_stack,
		.flags = waiter_flags,
		.time_ns = words[6] ? moment(6) : 0,
		.elapsed_ns = is(2, "unknown") ? CAPTURE_ELAPSED_UNKNOWN : moment(2),
	};

	waiter_flags = 0;
	sink_waiter(&listed.sink, &waiter);
}

static void add_hold(void)
{
	struct capture_site site = *capture_site(capture, add_site(3));
	struct capture_hold hold = { .stats.lower_bounds = is(5, "at-least") };

	site = (struct capture_site){ .node = site.node,
				      .lock = site.lock,
				      .holder = site.waiter,
				      .type = site.type,
				      .flags = site.flags,
				      .holder_stack = site.holder_stack };
	if (is(5, "dropped"))
		site = (struct capture_site){ .node = site.node };
	hold.site = capture_add_site(capture, &site);
	stats_add_wait(&hold.stats, &(struct capture_wait){ .wait_ns = number(2) * NS_PER_US });
	sink_hold(&listed.sink, &hold);
	stats_clear(&hold.stats);
}

static void pass_waiter(struct capture_waiter waiter)
{
	waiter.time_ns = waiter.time_ns ?: period.end_ns;
	if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN)
		waiter.elapsed_ns = waiter.time_ns - waiter.elapsed_ns;
	sink_waiter(sink, &waiter);
}

static void add_annotation(enum capture_annotation_kind kind)
{
	struct capture_annotation annotation = {
		.node = period.node,
		.task = task(number(1)),
		.kind = kind,
		.name = string(kind == ANNOTATION_INTERVAL || kind == ANNOTATION_MESSAGE ? 4 : 3),
		.time_ns = moment(kind == ANNOTATION_INTERVAL ? 3 : 2),
		.seq = seq++,
	};

	if (kind == ANNOTATION_INTERVAL) {
		annotation.interval.start_ns = moment(2);
		annotation.interval.end_ns = moment(3);
		annotation.level = KONTEND_LEVEL_INFO;
	} else if (kind == ANNOTATION_MESSAGE) {
		annotation.message.text = words[3];
		annotation.message.bytes = lengths[3];
	} else if (kind == ANNOTATION_ENTRY) {
		annotation.entry.key = number(4);
		annotation.entry.data = number(5);
	} else {
		annotation.value = number(4);
	}
	sink_annotation(sink, &annotation);
}

static void add_loss(void)
{
	sink_loss(sink, &(struct capture_loss){ .node = period.node,
						.task = task(number(1)),
						.time_ns = moment(2),
						.count = number(3) });
}

static void add_counter(void)
{
	const struct capture_counter counter = {
		.node = period.node,
		.scope = choice(1, scope_name),
		.name = string(2),
		.unit = choice(3, unit_name),
		.cumulative = is(4, "cumulative"),
		.absent = is(4, "cumulative") || is(4, "level") ? 0 : string(4),
	};

	sink_counter(sink, &counter);
}

static void add_sample(void)
{
	struct capture_sample sample = { .node = period.node,
					 .scope = choice(1, scope_name),
					 .name = string(2),
					 .id = number(3),
					 .time_ns = moment(4),
					 .value = number(5) };

	if (sample.scope <= SCOPE_PROCESS)
		sample.subject = task(sample.id);
	else if (sample.scope == SCOPE_CGROUP)
		sample.subject = capture_add_text(capture, "/app");
	sink_sample(sink, &sample);
}

static void add_timer(void)
{
	struct capture_timer timer = { .node = period.node, .name = string(1) };

	for (int i = 2; i < MAX_WORDS && words[i]; i++)
		stats_add_wait(&timer.stats,
			       &(struct capture_wait){ .wait_ns = number(i) * NS_PER_US });
	sink_timer(&sums->sink, &timer);
	stats_clear(&timer.stats);
}

static void pass_timer(const struct duration_sum *sum)
{
	const struct capture_timer timer = {
		period.node,
		task(100),
		capture_add_text(capture, "app"),
		sum->name,
		capture_add_text(capture, "what it times"),
		sum->stats,
	};

	sink_timer(sink, &timer);
}

static void end_period(void)
{
	period.end_ns = moment(1);
	period.blind = number(2);
	period.hidden = number(3);
	sink_period(sink, &period);
	for (size_t i = 0; i < summary_nr_rows(sums); i++)
		sink_row(sink, summary_row(sums, i));
	for (uint32_t i = 0; i < sums->annotation_totals.timers.count; i++)
		pass_timer(intern_value(&sums->annotation_totals.timers, i));
	for (size_t i = 0; i < listed.nr_waiters; i++)
		pass_waiter(listed.waiters[i]);
	row_table_emit_holds(&listed.holds, sink);
	held_period_clear(&listed);
	sink_period_end(sink);
	summary_clear(sums);
	period = (struct capture_period){ .node = period.node, .start_ns = period.end_ns };
}

static void run_line(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} commands[] = {
		{ "node", set_node },	    { "wait", add_wait },     { "loss", add_loss },
		{ "counter", add_counter }, { "sample", add_sample }, { "timer", add_timer },
		{ "period", end_period },   { "start", set_start },   { "command", set_command },
		{ "spun", set_spin },	    { "held", set_held },     { "behind", set_behind },
		{ "waiter", add_waiter },   { "types", set_types },   { "threads", set_threads },
		{ "watched", set_watch },   { "sleeps", set_sleeps }, { "untimed", set_untimed },
		{ "hold", add_hold },	    { "object", set_object },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (is(0, commands[i].name)) {
			commands[i].run();
			return;
		}
	}
	add_annotation(is(0, "value") ? ANNOTATION_COUNTER : choice(0, annotation_kind_name));
}

int main(void)
{
	char line[1024];

	capture = capture_new();
	sums = summary_new(capture);
	held_period_init(&listed, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		split(line);
		if (words[0] && *words[0] != '#')
			run_line();
	}
	start_writing();
	return !!writer_finish(writer);
}
