// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/event_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stages/call_depth.h"
#include "formats/table_cells.h"
#include "formats/headline.h"
#include "formats/annotation_text.h"
#include "formats/report_json.h"
#include "formats/site_json.h"
#include "formats/stack_text.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/output_file.h"
#include "util/units.h"

/* Lines are printed as they come, so the columns have fixed widths that fit most names. */
#define TIME_WIDTH 15
#define CPU_WIDTH 3
#define WAIT_WIDTH 8
#define THREAD_WIDTH 22
#define SEQ_WIDTH 8
#define TYPE_WIDTH 9
#define STACK_INDENT (TIME_WIDTH + CPU_WIDTH + WAIT_WIDTH + 8)

static const struct {
	enum key key;
	int width;
} columns[] = {
	{ KEY_THREAD, THREAD_WIDTH },
	{ KEY_TYPE, TYPE_WIDTH },
	{ KEY_LOCK, 24 },
	{ KEY_CALLER, 0 },
};

struct event_lines {
	struct capture_sink sink;
	const struct capture *capture;
	FILE *out;
	unsigned int flags;
	struct site_cache sites; /* each one's columns, or its JSON */
	struct call_depths depths;
	bool titled;
	uint32_t blind; /* as last reported */
	time_t second;
	char clock[sizeof("23:59:59")]; /* @second in local time */
};

static struct event_lines *lines_of(struct capture_sink *sink)
{
	return container_of(sink, struct event_lines, sink);
}

static int64_t wall_time(const struct event_lines *lines, uint32_t node, uint64_t time_ns)
{
	return time_ns + capture_node(lines->capture, node)->wall_offset_ns;
}

static void print_titles(struct event_lines *lines)
{
	fprintf(lines->out, "%-*s  %*s  %*s", TIME_WIDTH, "TIME", CPU_WIDTH, "CPU", WAIT_WIDTH,
		"WAIT");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(lines->out, "  %-*s", columns[i].width, key_table[columns[i].key].title);
	fputc('\n', lines->out);
	lines->titled = true;
}

static void print_time(struct event_lines *lines, int64_t wall_ns)
{
	time_t second = wall_ns / NS_PER_SECOND;

	if (second != lines->second || !*lines->clock) {
		struct tm local = { 0 };

		localtime_r(&second, &local);
		strftime(lines->clock, sizeof(lines->clock), "%T", &local);
		lines->second = second;
	}
	fprintf(lines->out, "%s.%06llu", lines->clock, wall_ns % NS_PER_SECOND / NS_PER_US);
}

static void begin_line(struct event_lines *lines, int64_t wall_ns, uint32_t cpu, const char *wait)
{
	if (!lines->titled)
		print_titles(lines);
	print_time(lines, wall_ns);
	fprintf(lines->out, "  %*u  %*s", CPU_WIDTH, cpu, WAIT_WIDTH, wait);
}

static void print_cell(struct event_lines *lines, const char *text, int width)
{
	fputs("  ", lines->out);
	escape_print(lines->out, text, width);
}

static void print_thread(struct event_lines *lines, uint32_t task, unsigned int context)
{
	char *label = actor_label(lines->capture, KEY_THREAD, task, context);

	print_cell(lines, label, -THREAD_WIDTH);
	free(label);
}

/* A dump has no titles, so that N events are N lines. */
static void begin_dump_line(struct event_lines *lines, int64_t wall_ns, uint32_t task,
			    unsigned int context, uint64_t seq)
{
	print_time(lines, wall_ns);
	print_thread(lines, task, context);
	fprintf(lines->out, "  %*" PRIu64, SEQ_WIDTH, seq);
}

/* Frees @cell. */
static void append_cell(char **text, const char *before, char *cell, int width)
{
	char *escaped = escape_terminal(cell);
	int padding = width - (int)escape_width(escaped);

	xappendf(text, "  %s%s%*s", before, escaped, padding > 0 ? padding : 0, "");
	free(escaped);
	free(cell);
}

static const char *site_columns(struct event_lines *lines, uint32_t site)
{
	char **text = site_cache_slot(&lines->sites, lines->capture, site);

	if (*text)
		return *text;
	/* A dump's line has named the thread already. */
	for (size_t i = !!(lines->flags & EVENT_LINES_DUMP); i < ARRAY_SIZE(columns); i++)
		append_cell(text, "", site_cell(lines->capture, columns[i].key, site, 0),
			    columns[i].width);
	if (site_has_holder(lines->capture, site))
		append_cell(text, "behind ", site_cell(lines->capture, KEY_HOLDER, site, 0), 0);
	if (capture_site(lines->capture, site)->holder_stack)
		append_cell(text, "in ", site_cell(lines->capture, KEY_HOLDER_CALLER, site, 0), 0);
	return *text;
}

static void end_line(struct event_lines *lines, uint32_t site)
{
	fputc('\n', lines->out);
	if (lines->flags & EVENT_LINES_STACKS)
		stack_text_write(lines->out, lines->capture,
				 capture_site(lines->capture, site)->stack, STACK_INDENT);
}

static int print_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct event_lines *lines = lines_of(sink);
	const struct capture_site *site = capture_site(lines->capture, wait->site);
	int64_t wall_ns = wall_time(lines, site->node, wait->time_ns);

	if (lines->flags & EVENT_LINES_DUMP) {
		begin_dump_line(lines, wall_ns, site->waiter, site->context, wait->seq);
		print_cell(lines, "wait", -TYPE_WIDTH);
		print_cell(lines, format_duration(wait->wait_ns).text, 0);
	} else {
		begin_line(lines, wall_ns, wait->cpu, format_duration(wait->wait_ns).text);
	}
	fputs(site_columns(lines, wait->site), lines->out);
	if (wait->result)
		fprintf(lines->out, "  failed (%s)", strerrorname_np(-wait->result) ?: "error");
	end_line(lines, wait->site);
	return stream_error(lines->out);
}

static uint32_t depth_of(struct event_lines *lines, const struct capture_annotation *annotation)
{
	if (lines->flags & EVENT_LINES_DUMP)
		return annotation->depth;
	return call_depth(&lines->depths, lines->capture, annotation);
}

static int print_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct event_lines *lines = lines_of(sink);
	int64_t wall_ns = wall_time(lines, annotation->node, annotation->time_ns);

	if (lines->flags & EVENT_LINES_DUMP) {
		begin_dump_line(lines, wall_ns, annotation->task, annotation->context,
				annotation->seq);
	} else {
		begin_line(lines, wall_ns, annotation->cpu, "");
		print_thread(lines, annotation->task, annotation->context);
	}
	print_cell(lines, annotation_type_name(lines->capture, annotation), -TYPE_WIDTH);
	fputs("  ", lines->out);
	annotation_print_body(lines->out, lines->capture, annotation, depth_of(lines, annotation));
	fputc('\n', lines->out);
	return stream_error(lines->out);
}

static int print_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct event_lines *lines = lines_of(sink);
	int64_t wall_ns = wall_time(lines, loss->node, loss->time_ns);

	if (lines->flags & EVENT_LINES_DUMP)
		print_time(lines, wall_ns);
	else
		begin_line(lines, wall_ns, loss->cpu, "");
	if (loss->task)
		print_thread(lines, loss->task, KONTEND_CONTEXT_TASK);
	else if (lines->flags & EVENT_LINES_DUMP)
		fprintf(lines->out, "  CPU %-*u", THREAD_WIDTH - (int)strlen("CPU "), loss->cpu);
	fprintf(lines->out, "  *** %s event%s lost: %s ***\n", format_count(loss->count).text,
		plural(loss->count), loss_cause(loss));
	return stream_error(lines->out);
}

/* Say what the period missed, and what the source has newly become blind to. */
static int print_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct event_lines *lines = lines_of(sink);
	const char *note;

	if (period->missed)
		fprintf(lines->out, "*** %s wait%s missed: could not be timed ***\n",
			format_count(period->missed).text, plural(period->missed));
	for (unsigned int i = 0; (note = blind_note(period->blind & ~lines->blind, i)); i++)
		fprintf(lines->out, "*** %s ***\n", note);
	lines->blind = period->blind;
	return stream_error(lines->out);
}

static int print_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct event_lines *lines = lines_of(sink);
	uint32_t node = capture_site(lines->capture, waiter->site)->node;

	begin_line(lines, wall_time(lines, node, waiter->time_ns), waiter->cpu,
		   elapsed_text(waiter).text);
	fprintf(lines->out, "%s  unfinished", site_columns(lines, waiter->site));
	end_line(lines, waiter->site);
	return stream_error(lines->out);
}

static struct json begin_record(const struct event_lines *lines, const char *record, uint32_t node,
				uint64_t time_ns)
{
	struct json json = { .out = lines->out };

	json_object_begin(&json, NULL);
	json_string(&json, "record", record);
	json_uint(&json, "time_ns", time_ns);
	json_int(&json, "unix_ns", wall_time(lines, node, time_ns));
	return json;
}

static int end_record(struct json *json)
{
	json_object_end(json);
	return stream_error(json->out);
}

static int encode_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct event_lines *lines = lines_of(sink);
	uint32_t node = capture_site(lines->capture, wait->site)->node;
	struct json json = begin_record(lines, "wait", node, wait->time_ns);

	site_json_wait(&json, lines->capture, wait, &lines->sites);
	return end_record(&json);
}

static int encode_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct event_lines *lines = lines_of(sink);
	struct json json = begin_record(lines, annotation_kind_name(annotation->kind),
					annotation->node, annotation->time_ns);

	annotation_json_writer(&json, lines->capture, annotation);
	json_uint(&json, "depth", depth_of(lines, annotation));
	annotation_json_body(&json, lines->capture, annotation);
	return end_record(&json);
}

static int encode_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct json json = begin_record(lines_of(sink), "loss", loss->node, loss->time_ns);

	loss_json(&json, lines_of(sink)->capture, loss);
	return end_record(&json);
}

static int encode_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct event_lines *lines = lines_of(sink);
	struct json json;

	if (!period->missed && period->blind == lines->blind)
		return 0;
	lines->blind = period->blind;
	json = begin_record(lines, "unseen", period->node, period->end_ns);
	json_uint(&json, "missed", period->missed);
	report_json_blind(&json, period->blind);
	return end_record(&json);
}

static int encode_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct event_lines *lines = lines_of(sink);
	uint32_t node = capture_site(lines->capture, waiter->site)->node;
	struct json json = begin_record(lines, "unfinished", node, waiter->time_ns);

	site_json_waiter(&json, lines->capture, waiter, false);
	return end_record(&json);
}

static int flush_lines(struct capture_sink *sink)
{
	fflush(lines_of(sink)->out);
	return stream_error(lines_of(sink)->out);
}

struct capture_sink *event_lines_new(const struct capture *capture, FILE *out, unsigned int flags)
{
	struct event_lines *lines = xcalloc(1, sizeof(*lines));
	bool json = flags & EVENT_LINES_JSON;

	lines->sink.wait = json ? encode_wait : print_wait;
	lines->sink.annotation = json ? encode_annotation : print_annotation;
	lines->sink.loss = json ? encode_loss : print_loss;
	lines->sink.period = json ? encode_period : print_period;
	lines->sink.waiter = json ? encode_waiter : print_waiter;
	lines->sink.period_end = flush_lines;
	lines->capture = capture;
	lines->out = out;
	lines->flags = flags;
	tzset();
	return &lines->sink;
}

void event_lines_free(struct capture_sink *sink)
{
	struct event_lines *lines;

	if (!sink)
		return;
	lines = lines_of(sink);
	site_cache_clear(&lines->sites);
	call_depths_clear(&lines->depths);
	free(lines);
}
