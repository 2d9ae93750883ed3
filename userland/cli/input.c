// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "layout/capture_file.h"
#include "stages/infer_holder.h"
#include "file/reader.h"
#include "stages/clip_waits.h"
#include "cli/command.h"
#include "source/apps/snapshot.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/wall_time.h"
#include "util/progress.h"

struct files {
	struct reader **readers; /* the earliest first */
	size_t count;
	uint64_t bytes; /* 0 if there is a pipe among them */
};

struct input input_from_options(const struct options *options)
{
	return (struct input){
		.paths = options->operands,
		.nr_paths = options->nr_operands,
		.filter = &options->filter,
		.since = options->since,
		.until = options->until,
		.infer_holders = options->given & OPTION_INFER_HOLDERS,
	};
}

static const struct reader_info *info_of(const struct files *files, size_t index)
{
	return reader_info(files->readers[index]);
}

static int earliest_first(const void *left, const void *right)
{
	const struct reader_info *a = reader_info(*(struct reader *const *)left);
	const struct reader_info *b = reader_info(*(struct reader *const *)right);

	return (a->start_wall_ns > b->start_wall_ns) - (a->start_wall_ns < b->start_wall_ns);
}

static bool is_same_file(const char *left, const char *right)
{
	struct stat a, b;

	return !stat(left, &a) && !stat(right, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

bool input_is_not_output(const struct options *options)
{
	for (size_t i = 0; options->output && i < options->nr_operands; i++) {
		if (is_same_file(options->operands[i], options->output)) {
			message("%s is the capture being read; give -o another name",
				options->output);
			return false;
		}
	}
	return true;
}

static int check_paths(const struct input *input)
{
	if (!input->nr_paths) {
		message("name a capture file, or - for standard input; 'kontend record -o FILE' makes one");
		return -EINVAL;
	}
	for (size_t i = 0; i < input->nr_paths; i++) {
		for (size_t j = 0; j < i; j++) {
			if (strcmp(input->paths[i], input->paths[j]) != 0 &&
			    !is_same_file(input->paths[i], input->paths[j]))
				continue;
			message("%s is named twice, which would count its waits twice; name it once",
				input->paths[i]);
			return -EINVAL;
		}
	}
	return 0;
}

static int open_files(struct files *files, struct input *input, struct capture *capture)
{
	bool has_pipe = false;

	files->readers = xcalloc(input->nr_paths, sizeof(void *));
	for (; files->count < input->nr_paths; files->count++) {
		const struct reader_info *info;

		files->readers[files->count] = reader_open(capture, input->paths[files->count]);
		if (!files->readers[files->count])
			return -EBADMSG;
		info = info_of(files, files->count);
		has_pipe |= !info->bytes;
		files->bytes = has_pipe ? 0 : files->bytes + info->bytes;
		input->has_events |= info->flags & CAPTURE_HAS_EVENTS;
	}
	qsort(files->readers, files->count, sizeof(void *), earliest_first);
	return 0;
}

static int parse_range(const struct input *input, const struct files *files, struct filter *filter)
{
	struct wall_time_span span = { .start_ns = info_of(files, 0)->start_wall_ns };

	for (size_t i = 0; i < files->count && files->bytes; i++) {
		int64_t end = reader_end_wall_ns(files->readers[i]);

		if (end > span.end_ns)
			span.end_ns = end;
	}
	if (input->since && parse_wall_time("--since", input->since, &span, &filter->since_ns))
		return -EINVAL;
	span.after_ns = filter->since_ns;
	if (input->until && parse_wall_time("--until", input->until, &span, &filter->until_ns))
		return -EINVAL;

	if (span.end_ns && (filter->since_ns >= span.end_ns ||
			    (filter->until_ns && filter->until_ns <= span.start_ns))) {
		message("nothing was recorded in that time; choose one from %s to %s (%s)",
			format_wall_time(span.start_ns).text, format_wall_time(span.end_ns).text,
			format_duration(span.end_ns - span.start_ns).text);
		return -EINVAL;
	}
	if (filter->until_ns && filter->until_ns <= filter->since_ns) {
		message("--until (%s) must be later than --since (%s)",
			format_wall_time(filter->until_ns).text, format_wall_time(filter->since_ns).text);
		return -EINVAL;
	}
	return 0;
}

static void explain_approximations(const struct refine *refine, const struct reader_info *info)
{
	const char *cause = info->flags & CAPTURE_HAS_EVENTS ? "lost some events" : "has no events";

	if (refine->widened_ns)
		message("note: %s %s, so the time range was widened by %s to whole periods",
			info->name, cause, format_duration(refine->widened_ns).text);
	if (refine->estimated_waits)
		message("note: %s %s, so --min-wait was estimated from histograms for %s of the waits kept",
			info->name, cause, format_count(refine->estimated_waits).text);
}

static int read_file(struct reader *reader, const struct input *input, const struct filter *filter,
		     struct capture *capture, struct capture_sink *sink, struct progress *progress)
{
	const struct reader_info *info = reader_info(reader);
	bool has_events = info->flags & CAPTURE_HAS_EVENTS;
	struct capture_sink *inference = NULL;
	struct refine refine;
	long result;

	refine_init(&refine, capture, filter, has_events, sink);
	if (filter->min_wait_ns || filter->since_ns || filter->until_ns)
		sink = &refine.sink;
	/* Inference comes first, since it needs the waits that the filters leave out. */
	if (input->infer_holders && has_events) {
		inference = infer_holder_new(capture, sink);
		sink = inference;
	} else if (input->infer_holders) {
		message("note: %s has no events, so no holders can be inferred", info->name);
	}

	while ((result = reader_next(reader, sink)) > 0)
		progress_add(progress, result);
	if (!result)
		explain_approximations(&refine, info);
	infer_holder_free(inference);
	refine_clear(&refine);
	return result;
}

/* It is one period, with all its events. */
static int read_ring_file(struct input *input, const struct filter *filter, struct capture *capture,
			  struct capture_sink *sink)
{
	struct capture_sink *filtered;
	struct refine refine;
	int error;

	if (input->since || input->until) {
		message("--since and --until need a capture, and %s is a ring file; leave them out",
			input->paths[0]);
		return -EINVAL;
	}
	input->has_events = true;
	filtered = filter_sink_new(capture, filter, sink);
	refine_init(&refine, capture, filter, true, filtered);
	error = snapshot_file(capture, input->paths[0],
			      filter->min_wait_ns ? &refine.sink : filtered);
	refine_clear(&refine);
	filter_sink_free(filtered);
	return error;
}

int input_read(struct input *input, struct capture *capture, struct capture_sink *sink)
{
	struct filter filter = input->filter ? *input->filter : (struct filter){ 0 };
	struct files files = { 0 };
	struct capture_sink *filtered;
	struct progress progress;
	int error;

	if (input->nr_paths == 1 && snapshot_is_ring_file(input->paths[0]))
		return read_ring_file(input, &filter, capture, sink);
	error = check_paths(input) ?: open_files(&files, input, capture);
	if (!error && (input->since || input->until))
		error = parse_range(input, &files, &filter);
	filtered = filter_sink_new(capture, &filter, sink);
	progress_start(&progress, "reading", files.bytes);
	for (size_t i = 0; i < files.count; i++) {
		if (!error)
			error = read_file(files.readers[i], input, &filter, capture, filtered,
					  &progress);
		reader_close(files.readers[i]);
	}
	progress_end(&progress);
	filter_sink_free(filtered);
	free(files.readers);
	return error;
}

int input_summarize(struct input *input, struct capture *capture, struct summary *summary,
		    const struct query *query)
{
	int error;

	if (query_has_key(query, KEY_INTERVAL))
		summary_charge_intervals(summary, capture);
	error = input_read(input, capture, &summary->sink);
	summary_finish(summary);
	return error;
}

int input_exit_status(int error)
{
	if (error)
		return error == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	return EXIT_SUCCESS;
}
