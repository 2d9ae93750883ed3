// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/site_json.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/memstream.h"

static void write_sources(struct json *json, const char *stack_key, const struct capture *capture,
			  const uint32_t *frames, size_t nr_frames)
{
	char *key = xasprintf("%s_sources", stack_key);

	json_array_begin(json, key);
	for (size_t i = 0; i < nr_frames; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);
		char *source =
			xasprintf("%s:%u", capture_string(capture, frame->file), frame->line);

		if (frame->file)
			json_string(json, NULL, source);
		else
			json_null(json, NULL);
		free(source);
	}
	json_array_end(json);
	free(key);
}

void site_json_stack(struct json *json, const char *key, const struct capture *capture,
		     uint32_t stack)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);
	bool has_sources = false;

	json_array_begin(json, key);
	for (size_t i = 0; i < nr_frames; i++) {
		char *label = frame_label(capture, frames[i]);

		json_string(json, NULL, label);
		free(label);
		has_sources |= capture_frame(capture, frames[i])->file != 0;
	}
	json_array_end(json);
	if (has_sources)
		write_sources(json, key, capture, frames, nr_frames);
}

void site_json_label(struct json *json, const struct capture *capture, enum key key,
		     struct key_value value, const char *label)
{
	const struct key_info *info = &key_table[key];

	if (info->form == KEY_FORM_STACK)
		site_json_stack(json, info->json_name, capture, value.id);
	else if (info->form == KEY_FORM_NUMBER)
		json_uint(json, info->json_name, value.id);
	else
		json_string(json, info->json_name, label);
}

void site_json_fields(struct json *json, const struct capture *capture, enum key key,
		      struct key_value value)
{
	for_each_key_field(field, key) {
		const char *text = field->text(capture, value);

		if (*text)
			json_string(json, field->name, text);
		else
			json_null(json, field->name);
	}
}

static void write_key(struct json *json, const struct capture *capture, enum key key,
		      struct key_value value)
{
	const struct key_info *info = &key_table[key];
	char *label = info->form == KEY_FORM_TEXT ? info->label(capture, value) : NULL;

	site_json_label(json, capture, key, value, label);
	site_json_fields(json, capture, key, value);
	free(label);
}

void site_json_keys(struct json *json, const struct capture *capture, const struct query *query,
		    uint32_t site, uint32_t cpu)
{
	struct query full = query_with_implied_keys(query);

	for (size_t i = 0; i < full.nr_keys; i++)
		write_key(json, capture, full.keys[i], key_value(capture, full.keys[i], site, cpu));
}

/* All that is known of one wait's site, but for its CPU and, unless asked, the lock's address. */
static void write_site(struct json *json, const struct capture *capture, uint32_t site,
		       uint32_t holder_stack, bool address)
{
	const struct capture_site *entry = capture_site(capture, site);
	const struct capture_task *waiter = capture_task(capture, entry->waiter);

	for (enum key key = 0; key < NR_KEYS; key++) {
		struct key_value value = key_value(capture, key, site, 0);

		if (key_table[key].part == SITE_PART_HOLDER_STACK)
			value.id = holder_stack;
		if (key_has(key, KEY_IN_WAIT_JSON) && (address || !key_has(key, KEY_SHOWS_ADDRESS)))
			write_key(json, capture, key, value);
	}
	json_uint(json, "pid", waiter->pid);
	json_uint(json, "tid", waiter->tid);
	json_string(json, "context", context_name(entry->context));
}

void site_json_waiter(struct json *json, const struct capture *capture,
		      const struct capture_waiter *waiter, bool address)
{
	write_site(json, capture, waiter->site, waiter->holder_stack, address);
	json_uint(json, "cpu", waiter->cpu);
	if (waiter->elapsed_ns == CAPTURE_ELAPSED_UNKNOWN)
		json_null(json, "elapsed_ns");
	else
		json_uint(json, "elapsed_ns", waiter->elapsed_ns);
}

static char *encode_site(const struct capture *capture, uint32_t site)
{
	char *text;
	size_t size;
	struct json members = { .out = xopen_memstream(&text, &size), .depth = 1 };

	write_site(&members, capture, site, capture_site(capture, site)->holder_stack, false);
	xclose_memstream(members.out);
	return text;
}

void site_json_wait(struct json *json, const struct capture *capture,
		    const struct capture_wait *wait, struct site_cache *cache)
{
	char **site = site_cache_slot(cache, capture, wait->site);

	if (!*site)
		*site = encode_site(capture, wait->site);
	json_uint(json, "cpu", wait->cpu);
	json_uint(json, "seq", wait->seq);
	json_uint(json, "wait_ns", wait->wait_ns);
	json_uint(json, "spin_ns", wait->spin_ns);
	json_uint(json, "blocked_ns", wait->wait_ns - wait->spin_ns);
	json_uint(json, "nested_ns", wait->nested_ns);
	json_int(json, "result", wait->result);
	json_encoded(json, NULL, *site);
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

void figures_json(struct json *json, enum figure_list list, const struct stats *stats)
{
	for_each_figure(figure, list)
		json_uint(json, figure_table[figure].json_name, figure_value(figure, stats));
}
