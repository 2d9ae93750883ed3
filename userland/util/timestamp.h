/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a date or a time of day, in the forms that people and other programs write. */
#ifndef UTIL_TIMESTAMP_H
#define UTIL_TIMESTAMP_H

#include <stdint.h>
#include <time.h>

#define STAMP_YEAR (1U << 0)
#define STAMP_DAY (1U << 1) /* and its month */
#define STAMP_WEEKDAY (1U << 2)
#define STAMP_CLOCK (1U << 3)
#define STAMP_HALF_DAY (1U << 4) /* AM or PM, which the hour already allows for */
#define STAMP_ZONE_NAME (1U << 5)
#define STAMP_OFFSET (1U << 6)
#define STAMP_ZONE (STAMP_ZONE_NAME | STAMP_OFFSET)

struct timestamp {
	unsigned int parts; /* the STAMP_* bits of what was written */
	struct tm tm; /* with a zone, tm_gmtoff is set */
	int64_t fraction_ns;
};

/*
 * Read all of @text. The local zone goes by the names that it has in the year around @near.
 * Returns 0; -ENOENT if @text is otherwise right, but holds a word that names no
 * single zone; or -EINVAL. The day may be one that its month lacks.
 */
int timestamp_read(const char *text, time_t near, struct timestamp *stamp);

#endif
