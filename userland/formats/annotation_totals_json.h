/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is not a wait, as members of a JSON object. Each is there only if it has entries. */
#ifndef FORMATS_ANNOTATION_TOTALS_JSON_H
#define FORMATS_ANNOTATION_TOTALS_JSON_H

#include "analysis/annotation_totals.h"
#include "util/json.h"

/* "intervals", "timers", "counters", "sampled" and "absent". */
void annotation_totals_json(struct json *json, const struct annotation_totals *totals);

#endif
