/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ranked table, for people. Write errors are left in the stream. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include <stdio.h>

#include "analysis/ranking.h"

void table_write(FILE *out, const struct ranking *ranking, bool histograms);

#endif
