// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/capture_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "file/reader.h"
#include "layout/capture_file.h"
#include "stages/infer_holder.h"
#include "stages/overlap.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/progress.h"
#include "util/wall_time.h"

struct files {
	struct source source;
	struct source_context *context;
	struct filter filter; /* the request's, with the time range parsed */
	struct reader **readers; /* the earliest first */
	size_t count;
	uint64_t bytes; /* 0 if there is a pipe among them */
	struct progress progress;
	struct coverage *coverage; /* NULL if there is one file */

	/* The file being read, and the stages that are set up for it. */
	size_t current;
	struct capture_sink *sink; /* the first stage; NULL between two files */
	int64_t end_wall_ns; /* 0 until it is needed */
	struct capture_sink *inference;
	struct file_time alone; /* without @coverage */
	struct overlap overlap; /* with it */
};

static const struct reader_info *info_of(const struct files *files, size_t index)
{
	return reader_info(files->readers[index]);
}

static int earliest_first(const void *left, const void *right)
{
	const struct reader_info *a = reader_info(*(struct reader *const *)left);
	const struct reader_info *b = reader_info(*(struct reader *const *)right);

	if (a->start_wall_ns != b->start_wall_ns)
		return a->start_wall_ns > b->start_wall_ns ? 1 : -1;
	/* The second of two that overlap is cut, which is exact only if it has events. */
	return !!(a->flags & CAPTURE_HAS_EVENTS) - !!(b->flags & CAPTURE_HAS_EVENTS);
}

bool is_same_file(const char *left, const char *right)
{
	struct stat a, b;

	return !stat(left, &a) && !stat(right, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int check_paths(const struct request *request)
{
	if (!request->nr_paths) {
		message("name a capture file, or - for standard input; 'kontend record -o FILE' makes one");
		return -EINVAL;
	}
	for (size_t i = 0; i < request->nr_paths; i++) {
		for (size_t j = 0; j < i; j++) {
			if (strcmp(request->paths[i], request->paths[j]) != 0 &&
			    !is_same_file(request->paths[i], request->paths[j]))
				continue;
			message("%s is named twice, which would count its waits twice; name it once",
				request->paths[i]);
			return -EINVAL;
		}
	}
	return 0;
}

static int open_files(struct files *files, const struct request *request, struct capture *capture)
{
	bool has_pipe = false;

	files->readers = xcalloc(request->nr_paths, sizeof(void *));
	for (; files->count < request->nr_paths; files->count++) {
		const struct reader_info *info;

		files->readers[files->count] = reader_open(capture, request->paths[files->count]);
		if (!files->readers[files->count])
			return -EBADMSG;
		info = info_of(files, files->count);
		has_pipe |= !info->bytes;
		files->bytes = has_pipe ? 0 : files->bytes + info->bytes;
		files->context->has_waits |= info->flags & CAPTURE_HAS_EVENTS;
	}
	qsort(files->readers, files->count, sizeof(void *), earliest_first);
	return 0;
}

static int parse_range(const struct request *request, const struct files *files,
		       struct filter *filter)
{
	struct wall_time_span span = { .start_ns = info_of(files, 0)->start_wall_ns };

	for (size_t i = 0; i < files->count && files->bytes; i++) {
		int64_t end = reader_end_wall_ns(files->readers[i]);

		if (end > span.end_ns)
			span.end_ns = end;
	}
	if (request->since && parse_wall_time("--since", request->since, &span, &filter->since_ns))
		return -EINVAL;
	span.after_ns = filter->since_ns;
	if (request->until && parse_wall_time("--until", request->until, &span, &filter->until_ns))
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
			format_wall_time(filter->until_ns).text,
			format_wall_time(filter->since_ns).text);
		return -EINVAL;
	}
	return 0;
}

static void explain_approximations(const struct clip_waits *clip, const struct reader_info *info)
{
	const char *cause = info->flags & CAPTURE_HAS_EVENTS ? "lost some events" : "has no events";

	if (clip->widened_ns)
		message("note: %s %s, so the time range was widened by %s to whole periods",
			info->name, cause, format_duration(clip->widened_ns).text);
	if (clip->estimated_waits)
		message("note: %s %s, so --min-wait was estimated from histograms for %s of the waits kept",
			info->name, cause, format_count(clip->estimated_waits).text);
}

static struct files *files_of(struct source *source)
{
	return container_of(source, struct files, source);
}

static void begin_file(struct files *files)
{
	const struct source_context *context = files->context;
	const struct reader_info *info = info_of(files, files->current);
	bool has_events = info->flags & CAPTURE_HAS_EVENTS;
	const struct file_time_options options = {
		.capture = context->capture,
		.filter = &files->filter,
		.has_events = has_events,
		.wants_passed_time = context_wants(context, WANT_PASSED_TIME),
	};

	if (files->coverage)
		overlap_init(&files->overlap, &options, files->coverage, info->start_wall_ns);
	else
		file_time_init(&files->alone, &options, 0, context->sink);
	files->sink = files->coverage ? &files->overlap.sink : files->alone.sink;

	/* Inference comes first, since it needs the waits that the filters leave out. */
	if (context->request.infer_holders && has_events) {
		files->inference = infer_holder_new(context->capture, files->sink);
		files->sink = files->inference;
	} else if (context->request.infer_holders) {
		message("note: %s has no events, so no holders can be inferred", info->name);
	}
}

static void end_chunk(struct files *files)
{
	if (!files->coverage)
		file_time_end_chunk(&files->alone);
	else if (!files->inference)
		files->sink = overlap_end_chunk(&files->overlap);
}

/* Does a later file start before the present one ends? A pipe does not tell when that is. */
static bool may_be_overlapped(struct files *files)
{
	if (files->current + 1 == files->count)
		return false;
	if (!files->end_wall_ns)
		files->end_wall_ns = reader_end_wall_ns(files->readers[files->current]);
	return !info_of(files, files->current)->bytes ||
	       info_of(files, files->current + 1)->start_wall_ns < files->end_wall_ns;
}

/* This is the only place that collects the dictionary. The last sink must see what all others keep. */
static void collect(struct files *files)
{
	struct id_set kept = { .capture = files->context->capture };

	if (files->inference)
		infer_holder_keep_ids(files->inference, &kept);
	if (files->coverage) {
		overlap_keep_ids(&files->overlap, &kept);
		coverage_keep_ids(files->coverage, may_be_overlapped(files), &kept);
	} else {
		file_time_keep_ids(&files->alone, &kept);
	}
	sink_keep_ids(files->context->sink, &kept);
	capture_collect(files->context->capture, &kept);
	reader_forget_ids(files->readers[files->current]);
	id_set_clear(&kept);
}

static void explain_file(struct files *files)
{
	const struct reader_info *info = info_of(files, files->current);
	struct clip_waits *fresh = &files->overlap.fresh.clip;
	const struct clip_waits *repeats = &files->overlap.repeats.clip;

	if (!files->coverage) {
		explain_approximations(&files->alone.clip, info);
		return;
	}
	fresh->widened_ns = MAX(fresh->widened_ns, repeats->widened_ns);
	fresh->estimated_waits += repeats->estimated_waits;
	explain_approximations(fresh, info);
	files->context->overlaps.shared_ns += files->overlap.shared_ns;
	files->context->overlaps.undivided_ns += repeats->undivided_ns;
}

static void end_file(struct files *files)
{
	if (files->sink && files->coverage) {
		overlap_destroy(&files->overlap);
		coverage_end_file(files->coverage);
	} else if (files->sink) {
		file_time_destroy(&files->alone);
	}
	infer_holder_free(files->inference);
	reader_close(files->readers[files->current++]);
	files->end_wall_ns = 0;
	files->inference = NULL;
	files->sink = NULL;
}

static int files_start(struct source *source)
{
	struct files *files = files_of(source);

	if (files->count > 1)
		files->coverage = coverage_new(files->context->capture, files->context->sink);
	progress_start(&files->progress, "reading", files->bytes);
	return 0;
}

/* Files are never merged with another source, so their items need no times here. */
static uint64_t files_peek_time(struct source *source)
{
	struct files *files = files_of(source);

	return files->current < files->count ? 0 : NO_ITEM;
}

/* Emits a whole chunk. */
static int files_emit_next(struct source *source)
{
	struct files *files = files_of(source);
	long bytes;

	if (!files->sink)
		begin_file(files);
	bytes = reader_next(files->readers[files->current], files->sink);
	if (bytes < 0)
		return bytes;
	if (bytes) {
		end_chunk(files);
		if (reader_is_between_periods(files->readers[files->current]) &&
		    sink_is_full(files->context->sink))
			collect(files);
		progress_add(&files->progress, bytes);
		return 0;
	}
	if (files->context->request.cut_off && info_of(files, files->current)->cut_off)
		*files->context->request.cut_off = true;
	explain_file(files);
	end_file(files);
	return 0;
}

static void files_close(struct source *source)
{
	struct files *files = files_of(source);

	while (files->current < files->count)
		end_file(files);
	coverage_free(files->coverage);
	progress_end(&files->progress);
	free(files->readers);
	free(files);
}

static const struct source_ops files_ops = {
	.start = files_start,
	.close = files_close,
	.peek_time = files_peek_time,
	.emit_next = files_emit_next,
};

int capture_files_source_open(struct source_context *context)
{
	const struct request *request = &context->request;
	struct files *files = xcalloc(1, sizeof(*files));
	int err;

	source_add(context, &files->source, &files_ops);
	context->has_own_periods = true;
	files->context = context;
	files->filter = request->filter;

	err = check_paths(request);
	if (!err)
		err = open_files(files, request, context->capture);
	if (!err && (request->since || request->until))
		err = parse_range(request, files, &files->filter);
	return err;
}
