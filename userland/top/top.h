/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interactive view. Both functions return 0, or a negative errno after a message. */
#ifndef TOP_TOP_H
#define TOP_TOP_H

#include "analysis/ranking.h"
#include "source/request.h"
#include "top/feed.h"

int top_browse(const struct summary *summary, const struct query *query);
/* Measure as @request says, and show each period as it ends. */
int top_watch(const struct request *request, const struct query *query);

#endif
