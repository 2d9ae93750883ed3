/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ranked table, for people. Write errors are left in the stream. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include <stdio.h>

#include "capture/ranking.h"

void table_write(FILE *out, const struct ranking *ranking, bool histograms);
/* The frames of @stack, leaf first, one to a line after @indent spaces. */
void table_write_stack(FILE *out, const struct capture *capture, uint32_t stack, int indent);

#endif
