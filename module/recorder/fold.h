/* SPDX-License-Identifier: GPL-2.0-only */
/* Folding adds a row that must go to one with less detail. This runs inside the guard. */
#ifndef KONTEND_RECORDER_FOLD_H
#define KONTEND_RECORDER_FOLD_H

#include "recorder/table.h"

void kontend_fold_row(struct kontend_table *table, struct kontend_row *row);

#endif
