/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events as members of JSON objects. Each site is encoded once, since there are
 * millions of events to few sites. Start with the first field set.
 */
#ifndef FORMATS_EVENT_JSON_H
#define FORMATS_EVENT_JSON_H

#include "capture/stream.h"
#include "util/json.h"

struct event_json {
	const struct capture *capture;
	/* private: */
	char **sites;
	size_t capacity;
};

void event_json_wait(struct event_json *encoder, struct json *json,
		     const struct capture_wait *wait);
void event_json_clear(struct event_json *encoder);

#endif
