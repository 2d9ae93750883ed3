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
#include "util/alloc.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

#define EXTENSION ".kontend"
/* What a name gains, with the suffix that it has while it is written. */
#define ADDED_BYTES sizeof("-20000101-000000.000" EXTENSION ".XXXXXX")

struct saved_file {
	char *path; /* NULL until this place in the ring is first used */
	struct stat status;
};

struct trigger_files {
	char *stem;
	unsigned int keep;
	unsigned int oldest;
	struct saved_file saved[];
};

static char *find_stem(const char *pattern)
{
	size_t length = strlen(pattern), extension = strlen(EXTENSION);
	bool ends_in_slash = length && pattern[length - 1] == '/';
	struct stat status;

	if (ends_in_slash || (!stat(pattern, &status) && S_ISDIR(status.st_mode)))
		return xasprintf("%s%strigger", pattern, ends_in_slash ? "" : "/");
	if (length > extension && !strcmp(pattern + length - extension, EXTENSION))
		length -= extension;
	return xasprintf("%.*s", (int)length, pattern);
}

/* Now, and not days later when the first hit comes. */
static bool can_write(const char *stem)
{
	char *trial = xasprintf("%s%*sXXXXXX", stem, (int)(ADDED_BYTES - sizeof("XXXXXX")), "");
	int fd = mkostemp(trial, O_CLOEXEC);

	if (fd < 0) {
		message("cannot write %s-*" EXTENSION ": %s; choose another place with -o", stem,
			strerror(errno));
	} else {
		unlink(trial);
		close(fd);
	}
	free(trial);
	return fd >= 0;
}

struct trigger_files *trigger_files_new(const char *pattern, unsigned int keep)
{
	struct trigger_files *files = xcalloc(1, sizeof(*files) + keep * sizeof(*files->saved));

	files->stem = find_stem(pattern);
	files->keep = keep;
	if (can_write(files->stem))
		return files;
	trigger_files_free(files);
	return NULL;
}

void trigger_files_free(struct trigger_files *files)
{
	for (unsigned int i = 0; i < files->keep; i++)
		free(files->saved[i].path);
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
		path = xasprintf("%s-%s.%03d" EXTENSION, files->stem, stamp,
				 (int)(wall_ns % NS_PER_SECOND / NS_PER_MS));
		if (lstat(path, &status))
			return path;
		free(path);
	}
}

/* Someone may have put another file in its place, or changed it. That one is theirs. */
static void remove_if_ours(const struct saved_file *file)
{
	const struct stat *ours = &file->status;
	struct stat found;

	if (!file->path || lstat(file->path, &found) || found.st_dev != ours->st_dev ||
	    found.st_ino != ours->st_ino || found.st_size != ours->st_size ||
	    found.st_mtim.tv_sec != ours->st_mtim.tv_sec ||
	    found.st_mtim.tv_nsec != ours->st_mtim.tv_nsec)
		return;
	if (unlink(file->path))
		message("cannot remove %s: %s; remove it yourself", file->path, strerror(errno));
}

static int write_file(struct saved_file *file, struct history *history)
{
	struct history_span span = history_prepare(history);
	struct writer *writer;
	struct output output;
	int err = output_open(&output, file->path, 0600, OUTPUT_ATOMIC);

	if (err)
		return err;
	writer = writer_new(span.capture, output.file, CAPTURE_HAS_EVENTS, span.start_wall_ns);
	err = history_emit(history, writer_sink(writer)) ?: writer_finish(writer);
	writer_free(writer);
	if (err) {
		message("cannot write %s: %s; this hit is lost, and the next is tried again",
			file->path, strerror(-err));
		output_discard(&output);
		return err;
	}
	err = output_close(&output);
	if (err)
		return err;
	lstat(file->path, &file->status);
	message("saved %s to %s (%s)", format_duration(span.duration_ns).text, file->path,
		format_size(file->status.st_size).text);
	if (span.lost)
		message("%s events found no room in it, though the statistics count them; raise --window-size, or use --min-wait",
			format_count(span.lost).text);
	return 0;
}

int trigger_files_save(struct trigger_files *files, struct history *history, int64_t hit_wall_ns)
{
	struct saved_file file = { .path = choose_path(files, hit_wall_ns) };
	struct saved_file *oldest = &files->saved[files->oldest];
	int err = write_file(&file, history);

	if (err) {
		free(file.path);
		return err;
	}
	remove_if_ours(oldest);
	free(oldest->path);
	*oldest = file;
	files->oldest = (files->oldest + 1) % files->keep;
	return 0;
}
