// SPDX-License-Identifier: GPL-2.0-or-later
#include "trigger/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "file/writer.h"
#include "trigger/retention.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

/* What a name gains, with the suffix that it has while it is written. */
#define ADDED_BYTES sizeof("-20000101-000000.000" TRIGGER_EXTENSION ".XXXXXX")

struct trigger_files {
	char *stem;
	unsigned int keep;
	uint64_t gap_ns;

	char *current; /* the file that the next save replaces, or NULL */
	struct stat current_status;
	uint32_t current_flags;
	char *worst; /* the file with the latest incident's longest hit, or NULL */
	uint64_t worst_ns;
};

static char *find_stem(const char *pattern)
{
	size_t length = strlen(pattern), extension = strlen(TRIGGER_EXTENSION);
	bool ends_in_slash = length && pattern[length - 1] == '/';
	struct stat status;

	if (ends_in_slash || (!stat(pattern, &status) && S_ISDIR(status.st_mode)))
		return xasprintf("%s%strigger", pattern, ends_in_slash ? "" : "/");
	if (length > extension && !strcmp(pattern + length - extension, TRIGGER_EXTENSION))
		length -= extension;
	return xasprintf("%.*s", (int)length, pattern);
}

/* Now, and not days later when the first hit comes. */
static bool can_write(const char *stem)
{
	char *trial = xasprintf("%s%*sXXXXXX", stem, (int)(ADDED_BYTES - sizeof("XXXXXX")), "");
	int fd = mkostemp(trial, O_CLOEXEC);

	if (fd < 0) {
		message("cannot write %s-*" TRIGGER_EXTENSION ": %s; choose another place with -o",
			stem, strerror(errno));
	} else {
		unlink(trial);
		close(fd);
	}
	free(trial);
	return fd >= 0;
}

struct trigger_files *trigger_files_new(const char *pattern, unsigned int keep, uint64_t gap_ns)
{
	struct trigger_files *files = xcalloc(1, sizeof(*files));

	files->stem = find_stem(pattern);
	files->keep = keep;
	files->gap_ns = gap_ns;
	if (can_write(files->stem))
		return files;
	trigger_files_free(files);
	return NULL;
}

void trigger_files_free(struct trigger_files *files)
{
	free(files->current);
	free(files->worst);
	free(files->stem);
	free(files);
}

/* By the hit's local time, or the first millisecond after it that no file has. */
static char *choose_path(const struct trigger_files *files, int64_t wall_ns)
{
	for (;; wall_ns += NS_PER_MS) {
		time_t seconds = wall_ns / NS_PER_SECOND;
		char stamp[32], *path;
		struct stat status;
		struct tm local;

		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&seconds, &local));
		path = xasprintf("%s-%s.%03d" TRIGGER_EXTENSION, files->stem, stamp,
				 (int)(wall_ns % NS_PER_SECOND / NS_PER_MS));
		if (lstat(path, &status))
			return path;
		free(path);
	}
}

/* Someone may have put another file in its place, or changed it. That one is theirs. */
static bool may_replace_current(const struct trigger_files *files)
{
	const struct stat *ours = &files->current_status;
	struct stat found;

	return files->current && !lstat(files->current, &found) && found.st_dev == ours->st_dev &&
	       found.st_ino == ours->st_ino && found.st_size == ours->st_size &&
	       found.st_mtim.tv_sec == ours->st_mtim.tv_sec &&
	       found.st_mtim.tv_nsec == ours->st_mtim.tv_nsec;
}

static int write_file(const struct kept_file *file, const struct history *history,
		      const struct capture *capture, bool replace)
{
	struct writer *writer;
	struct output output;
	int err = output_open(&output, file->path, 0600,
			      OUTPUT_ATOMIC | (replace ? OUTPUT_FORCE : 0));

	if (err)
		return err;
	writer = writer_new(capture, output.file, file->flags, file->start_wall_ns);
	err = history_emit(history, writer_sink(writer)) ?: writer_finish(writer);
	writer_free(writer);
	if (!err)
		return output_close(&output);
	message("cannot write %s: %s; %s, and the next is tried again", file->path, strerror(-err),
		replace ? "the rest of this hit is lost" : "this hit is lost");
	output_discard(&output);
	return err;
}

static void note_saved(struct trigger_files *files, const struct kept_file *file,
		       uint64_t longest_ns)
{
	bool starts_incident = !(file->flags & (CAPTURE_FOLLOW_UP | CAPTURE_REQUESTED));

	free(files->current);
	files->current = xasprintf("%s", file->path);
	files->current_flags = file->flags;
	lstat(file->path, &files->current_status);
	if (starts_incident || longest_ns > files->worst_ns) {
		free(files->worst);
		files->worst = xasprintf("%s", file->path);
		files->worst_ns = longest_ns;
	}
}

static void announce(const struct trigger_files *files, const struct history_span *span)
{
	message("saved %s to %s (%s)", format_duration(span->duration_ns).text, files->current,
		format_size(files->current_status.st_size).text);
	if (span->lost)
		message("%s events found no room in it, though the statistics count them; raise --window-size, or use --min-wait",
			format_count(span->lost).text);
}

int trigger_files_save(struct trigger_files *files, struct history *history, int64_t hit_wall_ns,
		       uint64_t longest_ns)
{
	struct history_span span = history_prepare(history);
	bool replace = may_replace_current(files);
	struct kept_file file = {
		.path = replace ? xasprintf("%s", files->current) : choose_path(files, hit_wall_ns),
		.start_wall_ns = span.start_wall_ns,
		.flags = CAPTURE_HAS_EVENTS | (longest_ns ? 0 : CAPTURE_REQUESTED),
	};
	struct kept_files others = retention_list(files->stem, file.path);
	int err;

	/* The file that this one follows may have been removed since its first version. */
	if (files->current && !((files->current_flags ^ file.flags) & CAPTURE_REQUESTED))
		file.flags = files->current_flags;
	else if (retention_follows_up(&others, &file, files->gap_ns))
		file.flags |= CAPTURE_FOLLOW_UP;
	err = write_file(&file, history, span.capture, replace);
	if (!err) {
		note_saved(files, &file, longest_ns);
		retention_prune(&others, &file, files->worst, files->keep);
		announce(files, &span);
	}
	retention_destroy(&others);
	free(file.path);
	return err;
}

bool trigger_files_end(struct trigger_files *files)
{
	bool saved = files->current;

	free(files->current);
	files->current = NULL;
	return saved;
}
