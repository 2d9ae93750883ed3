/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded stacks, for flame graphs. Write errors are left in the stream. */
#ifndef FORMATS_FOLDED_H
#define FORMATS_FOLDED_H

#include <stdio.h>

#include "analysis/ranking.h"

/* @ranking's keys are the frames, from the root. @mark_kernel adds "_[k]" to the kernel's. */
void folded_write(FILE *out, const struct ranking *ranking, bool mark_kernel);

#endif
