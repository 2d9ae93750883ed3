/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A histogram of waits, drawn in text. */
#ifndef FORMATS_TEXT_HISTOGRAM_H
#define FORMATS_TEXT_HISTOGRAM_H

#include <stdio.h>

#include "capture/stream.h"

/* A line for each power of two, of @indent plus at most 72 columns. */
void text_histogram_write(FILE *out, const struct histogram *histogram, int indent);

#endif
