// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/site_json.h"

#include <stdlib.h>

#include "formats/key_fields.h"

static void write_label(struct json *json, const struct capture *capture, enum key key,
			uint32_t site)
{
	char *label = key_label(capture, key, site, 0);

	json_string(json, key_name(key), label);
	free(label);
}

void site_json_stack(struct json *json, const char *key, const struct capture *capture,
		     uint32_t stack)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);

	json_array_begin(json, key);
	for (size_t i = 0; i < nr_frames; i++) {
		char *label = frame_label(capture, frames[i]);

		json_string(json, NULL, label);
		free(label);
	}
	json_array_end(json);
}

static void write_key(struct json *json, const struct capture *capture, enum key key, uint32_t site,
		      uint32_t cpu)
{
	struct details details = key_details(capture, key, site);

	if (key == KEY_STACK)
		site_json_stack(json, key_name(key), capture, capture_site(capture, site)->stack);
	else if (key == KEY_CPU)
		json_uint(json, key_name(key), cpu);
	else
		write_label(json, capture, key, site);
	for (size_t i = 0; i < details.count; i++) {
		if (*details.fields[i].text)
			json_string(json, details.fields[i].name, details.fields[i].text);
		else
			json_null(json, details.fields[i].name);
	}
}

void site_json_keys(struct json *json, const struct capture *capture, const struct query *query,
		    uint32_t site, uint32_t cpu)
{
	struct query full = with_implied_keys(query);

	for (size_t i = 0; i < full.nr_keys; i++)
		write_key(json, capture, full.keys[i], site, cpu);
}

void site_json_all(struct json *json, const struct capture *capture, uint32_t site, bool address)
{
	const struct capture_site *entry = capture_site(capture, site);
	const struct capture_task *waiter = capture_task(capture, entry->waiter);

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (key != KEY_CPU && key != KEY_INTERVAL && (key != KEY_ADDRESS || address))
			write_key(json, capture, key, site, 0);
	}
	json_uint(json, "pid", waiter->pid);
	json_uint(json, "tid", waiter->tid);
	json_string(json, "context", context_name(entry->context));
}

void site_json_waiter(struct json *json, const struct capture *capture,
		      const struct capture_waiter *waiter, bool address)
{
	site_json_all(json, capture, waiter->site, address);
	json_uint(json, "cpu", waiter->cpu);
	if (waiter->elapsed_ns == CAPTURE_ELAPSED_UNKNOWN)
		json_null(json, "elapsed_ns");
	else
		json_uint(json, "elapsed_ns", waiter->elapsed_ns);
	site_json_stack(json, "holder_stack", capture, waiter->holder_stack);
}

void node_json(struct json *json, const struct capture *capture, uint32_t id)
{
	const struct capture_node *node = capture_node(capture, id);

	json_string(json, "node", capture_string(capture, node->name));
	if (!node->is_worker)
		return;
	json_string(json, "worker_type", capture_string(capture, node->worker_type));
	json_string(json, "tag", capture_string(capture, node->tag));
	json_int(json, "worker", node->worker);
}

void stats_json_spread(struct json *json, const struct stats *stats)
{
	json_uint(json, "min_ns", stats->min_ns);
	json_uint(json, "max_ns", stats->max_ns);
	json_uint(json, "p50_ns", stats_percentile(stats, 50));
	json_uint(json, "p99_ns", stats_percentile(stats, 99));
}
