/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page's intervals, timers and plots of counters, as members of its data. */
#ifndef FORMATS_HTML_HTML_ANNOTATIONS_H
#define FORMATS_HTML_HTML_ANNOTATIONS_H

#include "analysis/summary.h"
#include "util/json.h"

/* Its size is bounded: a counter has one plot, over all its subjects. */
void html_activity_write(struct json *json, const struct summary *summary);

#endif
