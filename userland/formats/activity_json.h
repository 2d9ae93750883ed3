/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is not a wait, as members of a JSON object. Each is there only if it has entries. */
#ifndef FORMATS_ACTIVITY_JSON_H
#define FORMATS_ACTIVITY_JSON_H

#include "capture/activity.h"
#include "util/json.h"

/* "intervals", "timers", "counters", "sampled" and "absent". */
void activity_json(struct json *json, const struct activity *activity);

#endif
