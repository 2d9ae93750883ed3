/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site as members of a JSON object, spelled the same wherever it appears. */
#ifndef FORMATS_SITE_JSON_H
#define FORMATS_SITE_JSON_H

#include "analysis/query.h"
#include "formats/site_cache.h"
#include "util/json.h"

/* "type", a member for each of @query's keys, and those that go with them, such as "named_by". */
void site_json_keys(struct json *json, const struct capture *capture, const struct query *query,
		    uint32_t site, uint32_t cpu);
/* The member of one key, and those of its fields. @label is used only for KEY_FORM_TEXT. */
void site_json_label(struct json *json, const struct capture *capture, enum key key,
		     struct key_value value, const char *label);
void site_json_fields(struct json *json, const struct capture *capture, enum key key,
		      struct key_value value);
/* One wait and all that is known of its site, but for addresses. @cache keeps the site's members. */
void site_json_wait(struct json *json, const struct capture *capture,
		    const struct capture_wait *wait, struct site_cache *cache);
/* An open wait and its site, with "cpu" and "elapsed_ns". */
void site_json_waiter(struct json *json, const struct capture *capture,
		      const struct capture_waiter *waiter, bool address);
/* The frames of @stack as an array, leaf first. */
void site_json_stack(struct json *json, const char *key, const struct capture *capture,
		     uint32_t stack);
/* "node" and, for a worker, "worker_type", "tag" and "worker". */
void node_json(struct json *json, const struct capture *capture, uint32_t id);
/* A member for each figure of @list. */
void figures_json(struct json *json, enum figure_list list, const struct stats *stats);
#define stats_json_spread(json, stats) figures_json(json, FIGURES_SPREAD, stats)

#endif
