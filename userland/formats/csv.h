/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ranking as comma-separated values. Write errors are left in the stream. */
#ifndef FORMATS_CSV_H
#define FORMATS_CSV_H

#include <stdio.h>

#include "analysis/ranking.h"

void csv_write(FILE *out, const struct ranking *ranking);
/* One field, which a spreadsheet will take as text. */
void csv_write_text(FILE *out, const char *text);

#endif
