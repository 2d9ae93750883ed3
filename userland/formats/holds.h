/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The result of ranking_of_holds() as a table, as members of a JSON object, or as CSV. */
#ifndef FORMATS_HOLDS_H
#define FORMATS_HOLDS_H

#include "analysis/ranking.h"
#include "util/json.h"

void holds_write_text(FILE *out, const struct ranking *holds);
void holds_json(struct json *json, const struct ranking *holds);
void holds_write_csv(FILE *out, const struct ranking *holds);

#endif
