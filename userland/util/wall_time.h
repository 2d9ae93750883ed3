/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Points in time as people type and read them, in nanoseconds of CLOCK_REALTIME. */
#ifndef UTIL_WALL_TIME_H
#define UTIL_WALL_TIME_H

#include "util/units.h"

/* What typed times are relative to. */
struct wall_time_span {
	int64_t start_ns;
	int64_t end_ns; /* 0 if it is not known */
	int64_t after_ns; /* a time of day is the first from here on, if the span holds one */
};

/*
 * A timestamp as util/timestamp.h reads them, in local time unless it has a zone; seconds,
 * milliseconds, microseconds or nanoseconds since 1970; "90s" or "+5m" after the span's start;
 * "-90s" before its end; or "10m ago" and "now-10m". What could mean two things is refused.
 * Returns 0, or -EINVAL after a message that starts with @option.
 */
int parse_wall_time(const char *option, const char *text, const struct wall_time_span *span,
		    int64_t *ns);

/* "2026-01-02 03:02:10 CET", in local time. */
struct unit_text format_wall_time(int64_t ns);

#endif
