/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ranking as one JSON object. Write errors are left in the stream. */
#ifndef FORMATS_REPORT_JSON_H
#define FORMATS_REPORT_JSON_H

#include <stdio.h>

#include "analysis/ranking.h"
#include "util/json.h"

void report_json_write(FILE *out, const struct ranking *ranking, bool histograms);

/* Members for an object that the caller has begun: a report's totals, losses and nodes. */
void report_json_totals(struct json *json, const struct summary *summary);
/* The member "blind", for KONTEND_BLIND_* and CAPTURE_BLIND_* bits. */
void report_json_blind(struct json *json, uint32_t blind);

#endif
