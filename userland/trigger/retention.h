/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which of a trigger's files stay. All that matters is read from the files' names and headers, so
 * that the files of earlier runs count too.
 *
 * An incident is a run of files that follow each other closely. Its first file is its onset, and
 * the others are follow-ups. Files that only a signal asked for form incidents of their own.
 */
#ifndef TRIGGER_RETENTION_H
#define TRIGGER_RETENTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRIGGER_EXTENSION ".kontend"

struct kept_file {
	char *path;
	int64_t start_wall_ns;
	uint32_t flags; /* of its header */
};

struct kept_files {
	struct kept_file *list; /* oldest first */
	size_t count;
	size_t capacity;
};

/* List our captures that are named "@stem-DATE-TIME.kontend", except for the path @newest. */
struct kept_files retention_list(const char *stem, const char *newest);
void retention_destroy(struct kept_files *files);

/* Does a file of the same kind as @newest start at most @gap_ns before it? */
bool retention_follows_up(const struct kept_files *files, const struct kept_file *newest,
			  uint64_t gap_ns);
/*
 * Remove files until @keep are left, counting @newest. Follow-ups go first, then onsets, then the
 * path @worst, which may be NULL. A follow-up never removes the last of the others.
 */
void retention_prune(const struct kept_files *files, const struct kept_file *newest,
		     const char *worst, unsigned int keep);

#endif
