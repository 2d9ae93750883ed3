// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/escape.h"

static void write_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *text);
		else if (code == '<' || escape_is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (length == 1)
			putc_unlocked(*text, out);
		else
			fwrite_unlocked(text, 1, length, out);
		text += length ?: 1;
	}
	putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->need_comma)
		putc_unlocked(',', json->out);
	if (json->need_newline)
		putc_unlocked('\n', json->out);
	json->need_comma = false;
	json->need_newline = false;
	if (key) {
		write_string(json->out, key);
		putc_unlocked(':', json->out);
	}
}

static void end_value(struct json *json)
{
	json->need_comma = json->depth > 0;
	if (!json->depth)
		putc_unlocked('\n', json->out);
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->depth++;
}

static void close_bracket(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->depth--;
	end_value(json);
}

void json_encoded(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	fputs_unlocked(text, json->out);
	end_value(json);
}

void json_object_begin(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_object_end(struct json *json)
{
	close_bracket(json, '}');
}

void json_array_begin(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_array_end(struct json *json)
{
	close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	write_string(json->out, text);
	end_value(json);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64, value);
	end_value(json);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
	end_value(json);
}

void json_double(struct json *json, const char *key, double value)
{
	char word[32];

	snprintf(word, sizeof(word), "%.15g", value);
	json_encoded(json, key, isfinite(value) ? word : "null");
}

void json_thousandths(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
	end_value(json);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_encoded(json, key, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
	json_encoded(json, key, "null");
}

void json_newline(struct json *json)
{
	json->need_newline = true;
}
