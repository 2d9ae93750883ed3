/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names in the page's data. A browser would hide controls or obey them, as a terminal does. */
#ifndef FORMATS_HTML_HTML_TEXT_H
#define FORMATS_HTML_HTML_TEXT_H

#include <stdlib.h>

#include "util/escape.h"
#include "util/json.h"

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

#endif
