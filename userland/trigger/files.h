/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that one "record --trigger" saves. Every failure is explained on standard error. */
#ifndef TRIGGER_FILES_H
#define TRIGGER_FILES_H

#include "stages/history.h"

struct trigger_files;

/*
 * Files are named after @pattern: "a/b.kontend" gives "a/b-DATE-TIME.kontend", and a directory
 * gets "trigger-DATE-TIME.kontend". NULL if they cannot be written there.
 */
struct trigger_files *trigger_files_new(const char *pattern, unsigned int keep);
void trigger_files_free(struct trigger_files *files);

/*
 * Save @history as a capture, and then remove the oldest
 * file that was saved through @files, if there are too many. Returns 0 or a negative errno.
 */
int trigger_files_save(struct trigger_files *files, struct history *history, int64_t hit_wall_ns);

#endif
