/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof's contention text: raw addresses, then their names. Write errors are left in the stream. */
#ifndef FORMATS_CONTENTION_H
#define FORMATS_CONTENTION_H

#include <stdio.h>

#include "analysis/summary.h"

void contention_write(FILE *out, const struct summary *summary);

#endif
