/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site as members of a JSON object, spelled the same wherever it appears. */
#ifndef FORMATS_SITE_JSON_H
#define FORMATS_SITE_JSON_H

#include "analysis/query.h"
#include "util/json.h"

/* "type", a member for each of @query's keys, and those that go with them, such as "named_by". */
void site_json_keys(struct json *json, const struct capture *capture, const struct query *query,
		    uint32_t site, uint32_t cpu);
/* The member of one key, and those of its fields. @label is used only for KEY_FORM_TEXT. */
void site_json_label(struct json *json, const struct capture *capture, enum key key,
		     struct key_value value, const char *label);
void site_json_fields(struct json *json, const struct capture *capture, enum key key,
		      struct key_value value);
/* All that is known of one wait's site, but for its CPU and, unless asked, the lock's address. */
void site_json_all(struct json *json, const struct capture *capture, uint32_t site, bool address);
/* The same for an open wait, with "cpu", "elapsed_ns" and "holder_stack". */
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
