/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page's data. */
#ifndef FORMATS_HTML_HTML_DATA_H
#define FORMATS_HTML_HTML_DATA_H

#include <stdio.h>

#include "analysis/ranking.h"
#include "analysis/stall.h"

/* The JSON that page.js reads. Its layout is private to the two of them. */
void html_data_write(FILE *out, const struct ranking *ranking, const struct stall *stall);

#endif
