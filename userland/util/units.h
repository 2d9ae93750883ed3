/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Quantities as people type and read them. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stddef.h>
#include <stdint.h>

#include "os/clock.h"

/*
 * These return 0, or -EINVAL after a message that starts with @option and names
 * the accepted forms. They take "1,5" for "1.5", and refuse "1,500" as ambiguous.
 */

/* "10" (seconds), "1.5s", "250 us", "250µs", "2m", "1h30m". At most INT64_MAX. */
int parse_duration(const char *option, const char *text, uint64_t *ns);
/* The same for the length of a wait, where a number without a unit is ambiguous. */
int parse_wait(const char *option, const char *text, uint64_t *ns);
/* "4096", "64k", "4M", "4MiB", "1.5 GB": all are powers of 1024. */
int parse_size(const char *option, const char *text, uint64_t *bytes);
/* "5", "5%", "2.5 %" */
int parse_percent(const char *option, const char *text, double *percent);

/* The nanoseconds in the first unit of a duration: a minute's for "2m30s". 0 if it has none. */
uint64_t duration_first_unit(const char *text);
/* The @length bytes at @text as a number. -1 unless, spaces aside, it is one of at most @max. */
int64_t read_digits(const char *text, size_t length, int64_t max);

/* Returned by value, for use as in printf("%s", format_count(count).text). */
struct unit_text {
	char text[32];
};

/* To three digits: "410 ns", "38.0 us", "5.81 s"; but "7200 s". */
struct unit_text format_duration(uint64_t ns);
/* "41,230" */
struct unit_text format_count(uint64_t count);
/* "512 B", "4 MiB", "1.5 GiB" */
struct unit_text format_size(uint64_t bytes);
/* "72%", "2.4%", "<0.1%"; "0%" of nothing. */
struct unit_text format_percent(uint64_t part, uint64_t whole);
/* "s", unless @count is 1. */
const char *plural(uint64_t count);

#endif
