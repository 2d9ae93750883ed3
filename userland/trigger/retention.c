// SPDX-License-Identifier: GPL-2.0-or-later
#include "trigger/retention.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "layout/capture_file.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/sudo.h"

static const char stamp_pattern[] =
	"-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]" TRIGGER_EXTENSION;

/* Files are removed in this order. */
enum worth {
	WORTH_FOLLOW_UP,
	WORTH_ONSET,
	WORTH_WORST,
	WORTH_LATEST_ONSET, /* of hits, which requests must not push out */
	NR_WORTHS,
};

/* Links, other users' files and whatever is no capture only look like ours. */
static bool read_header(const char *path, struct file_header *header)
{
	struct stat status;
	bool whole;
	int fd;

	if (lstat(path, &status) || !S_ISREG(status.st_mode) ||
	    (status.st_uid != geteuid() && !sudo_user_is(status.st_uid)))
		return false;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return false;
	whole = read(fd, header, sizeof(*header)) == sizeof(*header);
	close(fd);
	return whole && !memcmp(header->magic, FILE_MAGIC, sizeof(header->magic)) &&
	       header->crc == HEADER_CRC(header) &&
	       (uint64_t)header->start_wall_ns < FILE_MAX_WALL_NS;
}

static void add_file(struct kept_files *files, const char *stem, const char *stamp,
		     const char *newest)
{
	char *path = xasprintf("%s%s", stem, stamp);
	struct file_header header;

	if (!strcmp(path, newest) || !read_header(path, &header)) {
		free(path);
		return;
	}
	files->list = xgrow(files->list, &files->capacity, files->count + 1, sizeof(*files->list));
	files->list[files->count++] =
		(struct kept_file){ path, header.start_wall_ns, header.flags };
}

/* Names hold local times, which can go back, so they only break ties. */
static int compare_ages(const void *left, const void *right)
{
	const struct kept_file *a = left, *b = right;

	if (a->start_wall_ns != b->start_wall_ns)
		return a->start_wall_ns < b->start_wall_ns ? -1 : 1;
	return strcmp(a->path, b->path);
}

struct kept_files retention_list(const char *stem, const char *newest)
{
	const char *prefix = basename(stem);
	char *place = xasprintf("%.*s.", (int)(prefix - stem), stem);
	size_t length = strlen(prefix);
	struct kept_files files = { 0 };
	DIR *directory = opendir(place);
	const struct dirent *entry;

	if (!directory && errno != ENOENT)
		message("cannot list %s: %s; remove old captures yourself", place, strerror(errno));
	free(place);
	if (!directory)
		return files;
	while ((entry = readdir(directory)))
		if (!strncmp(entry->d_name, prefix, length) &&
		    !fnmatch(stamp_pattern, entry->d_name + length, 0))
			add_file(&files, stem, entry->d_name + length, newest);
	closedir(directory);
	if (files.count)
		qsort(files.list, files.count, sizeof(*files.list), compare_ages);
	return files;
}

void retention_destroy(struct kept_files *files)
{
	while (files->count)
		free(files->list[--files->count].path);
	free(files->list);
}

bool retention_follows_up(const struct kept_files *files, const struct kept_file *newest,
			  uint64_t gap_ns)
{
	for (size_t i = 0; i < files->count; i++) {
		const struct kept_file *file = &files->list[i];

		if (!((file->flags ^ newest->flags) & CAPTURE_REQUESTED) &&
		    (uint64_t)llabs(newest->start_wall_ns - file->start_wall_ns) <= gap_ns)
			return true;
	}
	return false;
}

static const struct kept_file *find_latest_onset(const struct kept_files *files)
{
	for (size_t i = files->count; i--;)
		if (!(files->list[i].flags & (CAPTURE_FOLLOW_UP | CAPTURE_REQUESTED)))
			return &files->list[i];
	return NULL;
}

static enum worth judge(const struct kept_file *file, const struct kept_file *latest_onset,
			const char *worst)
{
	if (file == latest_onset)
		return WORTH_LATEST_ONSET;
	if (worst && !strcmp(file->path, worst))
		return WORTH_WORST;
	return file->flags & CAPTURE_FOLLOW_UP ? WORTH_FOLLOW_UP : WORTH_ONSET;
}

void retention_prune(const struct kept_files *files, const struct kept_file *newest,
		     const char *worst, unsigned int keep)
{
	const struct kept_file *latest_onset = find_latest_onset(files);
	size_t wanted = MAX(keep - 1, newest->flags & CAPTURE_FOLLOW_UP ? 1U : 0U);
	size_t left = files->count;

	for (enum worth worth = 0; worth < NR_WORTHS; worth++) {
		for (size_t i = 0; i < files->count && left > wanted; i++) {
			const struct kept_file *file = &files->list[i];

			if (judge(file, latest_onset, worst) != worth)
				continue;
			left--;
			if (unlink(file->path) && errno != ENOENT)
				message("cannot remove %s: %s; remove it yourself", file->path,
					strerror(errno));
		}
	}
}
