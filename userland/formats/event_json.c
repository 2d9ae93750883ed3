// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/event_json.h"

#include <stdlib.h>

#include "formats/site_json.h"
#include "util/alloc.h"
#include "util/memstream.h"

static char *encode_site(const struct event_json *encoder, uint32_t site)
{
	char *text;
	size_t size;
	struct json members = { .out = xopen_memstream(&text, &size), .depth = 1 };

	site_json_all(&members, encoder->capture, site, false);
	xclose_memstream(members.out);
	return text;
}

void event_json_wait(struct event_json *encoder, struct json *json, const struct capture_wait *wait)
{
	uint32_t site = wait->site;

	encoder->sites = xgrow(encoder->sites, &encoder->capacity, site + 1UL, sizeof(char *));
	if (!encoder->sites[site])
		encoder->sites[site] = encode_site(encoder, site);

	json_uint(json, "cpu", wait->cpu);
	json_uint(json, "seq", wait->seq);
	json_uint(json, "wait_ns", wait->wait_ns);
	json_uint(json, "spin_ns", wait->spin_ns);
	json_uint(json, "blocked_ns", wait->wait_ns - wait->spin_ns);
	json_uint(json, "nested_ns", wait->nested_ns);
	json_int(json, "result", wait->result);
	json_encoded(json, NULL, encoder->sites[site]);
}

void event_json_clear(struct event_json *encoder)
{
	for (size_t i = 0; i < encoder->capacity; i++)
		free(encoder->sites[i]);
	free(encoder->sites);
	encoder->sites = NULL;
	encoder->capacity = 0;
}
