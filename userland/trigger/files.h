/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that "record --trigger" saves. Every failure is explained on standard error. */
#ifndef TRIGGER_FILES_H
#define TRIGGER_FILES_H

#include "stages/history.h"

struct trigger_files;

/*
 * Files are named after @pattern: "a/b.kontend" gives "a/b-DATE-TIME.kontend", and a directory
 * gets "trigger-DATE-TIME.kontend". NULL if they cannot be written there. Files that start at
 * most @gap_ns apart belong to one incident.
 */
struct trigger_files *trigger_files_new(const char *pattern, unsigned int keep, uint64_t gap_ns);
void trigger_files_free(struct trigger_files *files);

/*
 * Save @history as a capture, in place of the last one unless that was ended, and then remove
 * what is beyond the number to keep. @longest_ns is the length of its longest hit, or 0 if it was
 * only requested. Returns 0 or a negative errno.
 */
int trigger_files_save(struct trigger_files *files, struct history *history, int64_t hit_wall_ns,
		       uint64_t longest_ns);
/* The next save starts a new file. Returns false if there has been no file since the last call. */
bool trigger_files_end(struct trigger_files *files);

#endif
