/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The data for the page's pictures of who waited for whom, and of the worst stall. */
#ifndef FORMATS_HTML_HTML_BLAME_H
#define FORMATS_HTML_HTML_BLAME_H

#include "analysis/ranking.h"
#include "analysis/stall.h"
#include "util/json.h"

/* Adds members to an object. @stall may be NULL. */
void html_blame_write(struct json *json, const struct ranking *ranking, const struct stall *stall);

#endif
