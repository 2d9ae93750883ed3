/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names in the page's data. */
#ifndef FORMATS_HTML_HTML_TEXT_H
#define FORMATS_HTML_HTML_TEXT_H

#include <stdlib.h>

#include "util/escape.h"
#include "util/intern.h"
#include "util/json.h"

/* Names are escaped, since a browser would hide control characters or obey them. */
static inline void put_text(struct json *json, const char *key, const char *text)
{
	char *escaped = escape_terminal(text);

	json_string(json, key, escaped);
	free(escaped);
}

static inline void put_and_free(struct json *json, const char *key, char *text)
{
	put_text(json, key, text);
	free(text);
}

/* The keys of @names, as an array. */
static inline void put_and_clear(struct json *json, const char *key, struct intern *names)
{
	json_newline(json);
	json_array_begin(json, key);
	for (uint32_t i = 0; i < names->count; i++)
		put_text(json, NULL, intern_key(names, i, NULL));
	json_array_end(json);
	intern_clear(names);
}

#endif
