/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line on standard error that shows how far long work has come, if that is a terminal. */
#ifndef UTIL_PROGRESS_H
#define UTIL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *verb;
	uint64_t total_bytes; /* 0 if it is not known */
	uint64_t done_bytes;
	uint64_t next_ns; /* when to draw again; 0 for never */
	bool shown;
};

/* Nothing appears during the first half second. */
void progress_start(struct progress *progress, const char *verb, uint64_t total_bytes);
void progress_add(struct progress *progress, uint64_t bytes);
/* Remove the line. */
void progress_end(struct progress *progress);

#endif
